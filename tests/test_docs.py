"""The manual's examples run, each page's in order and in one folder."""

import logging
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import numpy as np
import polars as pl
import pytest
from exporting.runners import tool

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# They install, or need a server.
_NOT_RUN = re.compile(r"pip install [^\"]|^pip |^\. |glassnet play|--cluster ")


def blocks(page):
    return re.findall(r"^```(python|sh|c)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def readers_files(glassnet, species_model):
    """What the pages suppose that their reader has."""
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(species_model, "penguins.glassnet")
    x = np.random.default_rng(0).normal(size=60)
    table = pl.DataFrame({"station": np.arange(60) % 3, "x": x, "amount": x * x})
    Path("sales").mkdir()
    for name in "sales.csv", "sales/1.csv", "air.csv":
        table.write_csv(name)
    yield
    logging.getLogger("glassnet").setLevel(logging.NOTSET)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
@pytest.mark.usefixtures("readers_files")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_examples_run(page, glassnet):
    matplotlib.use("Agg")
    exec("import glassnet", variables := {})
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), variables)
        elif language == "c":
            Path("main.c").write_text(code)
        for line in code.splitlines() if language == "sh" else ():
            if _NOT_RUN.search(line):
                continue
            program, *words = shlex.split(line, comments=True)
            if program == "glassnet":
                outcome = glassnet("", *words)
                assert outcome.code == 0, f"{line}\n{outcome.err}"
            else:
                tool("sh", "-c", line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
