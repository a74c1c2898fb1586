"""`bothways list`."""

from bothways.cli.endings import show
from bothways.cli.options import Json, print_json


def list_examples(json: Json = False) -> None:
    """List the examples, and what each teaches."""
    from bothways.examples import EXAMPLES

    examples = EXAMPLES.values()
    if json:
        print_json([{"name": e.name, "problem": e.problem, "teaches": e.teaches} for e in examples])
        return
    width = max(map(len, EXAMPLES))
    for example in examples:
        show(f"{example.name:{width}}  {example.teaches}")
