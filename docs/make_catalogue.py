"""Writes catalogue.md, and each example's picture and the numbers on its page.

It also remakes reference.md, which lists each problem. Name some examples to remake only theirs.
"""

import sys
from pathlib import Path

import make_reference
from example_pages import filled

import bothways as bw

DOCS = Path(__file__).resolve().parent
OPENING = """# Catalogue

Each example calls a pair of functions, in `bw.models` and in `bw.analytic`, which take
your own data too. `bothways check NAME` solves it both ways, and `bothways study NAME` repeats it.
`uv run python docs/make_catalogue.py` makes this page, the pictures, and the numbers on each
example's page.
"""


def catalogue() -> str:
    sections = [
        f"## [{name}](examples/{name}.md)\n\n"
        f"{example.teaches} The function is `{example.problem}`.\n\n"
        f"![The picture of {name}](figures/{name}.png)\n"
        for name, example in bw.examples.EXAMPLES.items()
    ]
    return "\n".join([OPENING, *sections])


def remake(name: str) -> None:
    example, page = bw.examples.get(name), DOCS / "examples" / f"{name}.md"
    page.write_text(filled(name, page.read_text("utf-8")), encoding="utf-8")
    # An example with no picture of its own shows PyMC's draws under its exact posterior.
    draws = None if example.pictures else bw.sample(example.model(), seed=1)
    picture, *_ = bw.plots.example_figures(name, example.exact(), draws).values()
    picture.savefig(DOCS / "figures" / f"{name}.png", dpi=90, metadata={"Software": None})


if __name__ == "__main__":
    for chosen in sys.argv[1:] or bw.examples.EXAMPLES:
        remake(chosen)
    (DOCS / "catalogue.md").write_text(catalogue(), encoding="utf-8")
    make_reference.PAGE.write_text(make_reference.reference(), encoding="utf-8")
