"""The reader's options, as the command passes them on."""

import json

import pytest
from typer.testing import CliRunner

from bothways.cli import app


def test_header_row_and_date_format(tmp_path):
    path = tmp_path / "spectra.csv"
    path.write_text("Lamp 2\nday,400\n01/02/2024,1.5\n02/02/2024,4\n03/02/2024,6.5\n")
    options = ["--header-row", "2", "--date-format", "%d/%m/%Y", "--exact-only", "--json"]
    arguments = ["fit", "line", str(path), "--x", "day", "--y", "400", "--sigma", "0.5", *options]
    result = json.loads(CliRunner().invoke(app, arguments).stdout)
    assert result["least_squares"]["value"] == pytest.approx([1.5, 2.5])
