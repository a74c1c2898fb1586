"""What the benchmarks share."""

import logging
import platform
import statistics
import time
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import Any


def quiet() -> None:
    warnings.simplefilter("ignore")
    logging.getLogger("pymc").setLevel(logging.CRITICAL)


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def median_time(call: Callable[[], Any], runs: int = 5) -> float:
    return statistics.median(timed(call)[0] for _ in range(runs))


def cpu_time(call, runs=3):
    times = []
    for _ in range(runs):
        began = time.process_time()
        result = call()
        times.append(time.process_time() - began)
    return statistics.median(times), result


def versions(*packages: str) -> str:
    listed = ", ".join(f"{package} {version(package)}" for package in packages)
    return f"Python {platform.python_version()}, {listed}"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
