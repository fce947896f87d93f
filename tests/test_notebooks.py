from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[1] / "examples"
EXPECTED = {
    "from_simulator_to_report": [
        "Fraction(25, 3)",
        "n*harmonic(n)",
        "top of the loop",
        "disagrees",
        "index.html",
    ],
    "five_problems": ["0.618033988750", "0.532524694227", "1/2 - 1/(d*(d + 1))", " agrees"],
}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.ipynb")))
def test_a_notebook_runs(name, tmp_path):
    notebook = nbformat.read(EXAMPLES / f"{name}.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {"text/plain": output.get("text")}) for output in outputs]
    text = "\n".join(forms["text/plain"] for forms in shown)
    assert [words for words in EXPECTED[name] if words not in text] == []
    assert any("<math" in forms.get("text/html", "") for forms in shown)
    assert any(kind.startswith("image/") for forms in shown for kind in forms)
