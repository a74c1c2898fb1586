"""The Jupyter notebooks, which are stored without outputs."""

import re

import nbformat
import pytest
from nbclient import NotebookClient

from bothways.notebooks import FOLDER


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """Each notebook's outputs. They share a kernel, for PyMC's import, but no variables."""
    notebook, code = nbformat.v4.new_notebook(), {}
    for file in sorted(FOLDER.glob("*.ipynb")):
        cells = nbformat.read(file, as_version=4).cells
        code[file.stem] = [cell for cell in cells if cell.cell_type == "code"]
        for cell in code[file.stem]:
            assert not cell.outputs
            cell.id = f"{file.stem}-{cell.id}"
        notebook.cells += [*code[file.stem], nbformat.v4.new_code_cell("%reset -f")]
    folder = {"metadata": {"path": tmp_path_factory.mktemp("student")}}
    NotebookClient(notebook, timeout=600, resources=folder).execute()
    assert all(len(cell.outputs) == 1 for cells in code.values() for cell in cells)
    return {name: [cell.outputs[0] for cell in cells] for name, cells in code.items()}


def text_and_figures(outputs):
    data = [own.get("data", {"text/html": own.get("text")}) for own in outputs]
    return "".join(own.get("text/html", "") for own in data), sum(
        "image/png" in own for own in data
    )


def test_the_quickstart_shows_its_figures_and_verdicts(shown):
    text, figures = text_and_figures(shown["quickstart"])
    assert figures == 5
    assert len(re.findall(r"Verdict:(?:</b>)? agree", text)) == 3
    assert "0.799 ± 0.286" in text


def test_a_model_of_ones_own_is_compared_tested_and_studied(shown):
    text, figures = text_and_figures(shown["own_model"])
    assert figures == 3
    assert re.search(r"Verdict:(?:</b>)? agree", text)
    assert "No misfit found" in text
    assert "4.38 times as probable under the full model" in text
    # The trend's error is near 1/√(10·82.5), so −0.05 is 1.44 errors: a power of 30%.
    assert float(re.search(r"power: ([\d.]+)%", text)[1]) == pytest.approx(30, abs=4.5)
