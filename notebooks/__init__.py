"""The lessons, as marimo notebooks."""

from pathlib import Path

FOLDER = Path(__file__).parent
