"""Writes catalogue.md, and each example's picture in figures/, from the registry."""

from pathlib import Path

import bothways as bw

DOCS = Path(__file__).resolve().parent
OPENING = """# Catalogue

Each example calls a pair of functions, in `bw.models` and in `bw.analytic`, which take
your own data too. `bothways check NAME` solves it both ways, and `bothways study NAME` repeats it.
`uv run python docs/make_catalogue.py` makes this page and its pictures from the registry.
"""


def main() -> None:
    (DOCS / "figures").mkdir(exist_ok=True)
    sections = [OPENING]
    for name, example in bw.examples.EXAMPLES.items():
        draws = bw.sample(example.model(), seed=1)
        picture, *_ = bw.plots.example_figures(name, example.exact(), draws).values()
        picture.savefig(DOCS / "figures" / f"{name}.png", dpi=90, metadata={"Software": None})
        sections.append(
            f"## [{name}](examples/{name}.md)\n\n"
            f"{example.teaches} The function is `{example.problem}`.\n\n"
            f"![The picture of {name}](figures/{name}.png)\n"
        )
    (DOCS / "catalogue.md").write_text("\n".join(sections), encoding="utf-8")


if __name__ == "__main__":
    main()
