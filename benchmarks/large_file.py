"""A line through a large file, as whole processes, beside pandas' read_csv and NumPy's lstsq.

    python benchmarks/large_file.py [--rows 1000000] [--repeats 5]

The file is written twice: plain, and with every cell in quotes. The target for each is at most
3 times the peer's time, and under 1 GB. Needs a Unix, for wait4.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Run apart: a child's peak memory starts from its parent's.
WRITE = """
import sys, numpy as np
rows, rng = int(sys.argv[2]), np.random.default_rng(1)
x, sigma = rng.uniform(0, 100, rows), rng.uniform(0.5, 1.5, rows)
table = np.column_stack([x, 1.5 + 0.7 * x + sigma * rng.standard_normal(rows), sigma])
cell = '"%s"' if sys.argv[3] == "quoted" else "%s"
header = ",".join(cell % name for name in ("x", "y", "sigma"))
np.savetxt(sys.argv[1], table, fmt=cell % "%.9g", delimiter=",", header=header, comments="")
"""
PEER = """
import sys, numpy as np, pandas as pd
table = pd.read_csv(sys.argv[1])
x, y, weight = table["x"].to_numpy(), table["y"].to_numpy(), 1 / table["sigma"].to_numpy()
print(np.linalg.lstsq(np.column_stack([weight, weight * x]), weight * y)[0][1])
"""


def run(command):
    """Seconds, peak megabytes and output."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    unit = 1e-6 if sys.platform == "darwin" else 1024e-6
    return time.perf_counter() - began, usage.ru_maxrss * unit, output


def measure(form, rows, repeats):
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "large.csv"))
        run([sys.executable, "-c", WRITE, path, str(rows), form])
        options = ["--x", "x", "--y", "y", "--sigma", "sigma", "--exact-only", "--json"]
        ours = [str(Path(sys.executable).with_name("bothways")), "fit", "line", path, *options]
        commands = {
            "bothways fit line": ours,
            "read_csv and lstsq": [sys.executable, "-c", PEER, path],
        }
        rounds = [list(map(run, commands.values())) for _ in range(repeats)]
    slope, theirs = json.loads(rounds[0][0][2])["least_squares"]["value"][1], rounds[0][1][2]
    if abs(slope / float(theirs) - 1) > 1e-9:
        sys.exit(f"the slopes differ: {slope} and {theirs}")
    print(f"| {rows:,} rows, {form} | median time | peak memory |\n| --- | --- | --- |")
    medians = []
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        medians.append(statistics.median(seconds for seconds, _, _ in runs))
        print(f"| {name} | {medians[-1]:.2f} s | {max(peak for _, peak, _ in runs):.0f} MB |")
    print(f"\nRatio of times: {medians[0] / medians[1]:.2f}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    # pandas comes compiled, so bothways must not be compiled anew in every run either.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for form in ("plain", "quoted"):
        measure(form, arguments.rows, arguments.repeats)


if __name__ == "__main__":
    main()
