"""The notebook of exercises, as it is handed out, with its solutions, and with a student's slips."""

import json
import re
from pathlib import Path

import pytest

NOTEBOOK = Path(__file__).parents[2] / "examples" / "exercises.ipynb"
CELLS = json.loads(NOTEBOOK.read_text("utf-8"))["cells"]
SOURCES = ["".join(cell["source"]) for cell in CELLS]
CODE = [at for at, cell in enumerate(CELLS) if cell["cell_type"] == "code"]
# Each exercise's solution is folded away in the cell after it.
SOLUTIONS = {
    at: re.search(r"```python\n(.*)```", SOURCES[at + 1], re.S)[1]
    for at in CODE
    if "exercise" in CELLS[at]["metadata"].get("tags", ())
}


def run_cells(sources):
    variables = {}
    for source in sources:
        exec(source, variables)
    return variables


def test_unsolved_it_runs_through_and_passes_nothing(capsys):
    run_cells(SOURCES[at] for at in CODE)
    printed = capsys.readouterr().out
    assert printed.count("Not written yet") == 6
    assert "0 of 6 exercises passed" in printed


def test_the_solutions_pass_and_train_a_network(capsys):
    variables = run_cells(SOLUTIONS.get(at, SOURCES[at]) for at in CODE)
    assert "6 of 6 exercises passed" in capsys.readouterr().out
    assert variables["net"].predict([0.5, -0.8])[0] == pytest.approx(-0.4, abs=0.05)


@pytest.mark.parametrize("at", SOLUTIONS)
def test_a_solution_completes_its_exercise_as_it_is_set(at):
    given, rest = re.split(r" +raise NotImplementedError.*\n", SOURCES[at])
    assert SOLUTIONS[at].startswith(given)
    assert SOLUTIONS[at].strip().endswith(rest.replace("# return", "return").strip())


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        (" * (1 - a**2)", "", "WRONG"),
        (" / len(X)", "", "WRONG"),
        (" + biases[0]", "", "WRONG"),
        ("weights[1].T", "weights[1]", "Your code stopped"),
        (".mean(axis=0)", "", "shapes"),
        ("return ", "", "must return two lists"),
    ],
)
def test_a_slip_fails_with_a_reason(capsys, right, wrong, message):
    [solution] = [source for source in SOLUTIONS.values() if "def hidden_layer" in source]
    assert run_cells([SOURCES[CODE[0]], solution.replace(right, wrong)])["passed"] == {"hidden_layer": False}
    assert message in capsys.readouterr().out
