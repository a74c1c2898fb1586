import re

import nbformat
from nbclient import NotebookClient

from bothways.notebooks import FOLDER


def test_the_quickstart_runs_and_shows_its_figures_and_verdicts(tmp_path):
    notebook = nbformat.read(FOLDER / "quickstart.ipynb", as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in code)

    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    assert [len(cell.outputs) for cell in code] == [1] * len(code)
    shown = [cell.outputs[0].data for cell in code]
    text = "".join(data.get("text/html", "") for data in shown)
    assert sum("image/png" in data for data in shown) == 5
    assert len(re.findall(r"Verdict:(?:</b>)? agree", text)) == 3
    assert "0.799 ± 0.286" in text
