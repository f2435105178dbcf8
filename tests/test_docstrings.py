"""`help()` is enough to use each public name, and its examples run."""

import doctest
import importlib
import inspect
import shutil
from functools import cached_property
from pathlib import Path

import matplotlib
import pytest
from commands import PENGUINS

import glassnet

SOURCE = Path(glassnet.__file__).parent
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in SOURCE.rglob("*.py")
    if ">>> " in path.read_text("utf-8")
)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_examples_run(name, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(PENGUINS.parent, "examples")
    module = importlib.import_module(name)
    # doctest passes over cached properties.
    classes = [kind for kind in vars(module).values() if inspect.isclass(kind) and kind.__module__ == name]
    cached = {
        key: part.__doc__ or ""
        for kind in classes
        for key, part in vars(kind).items()
        if isinstance(part, cached_property)
    }
    monkeypatch.setattr(module, "__test__", cached, raising=False)
    outcome = doctest.testmod(module, optionflags=doctest.ELLIPSIS)
    importlib.import_module("matplotlib.pyplot").close("all")
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


def public(module):
    for name in module.__all__:
        value = getattr(module, name)
        yield from public(value) if inspect.ismodule(value) else [pytest.param(value, id=name)]


@pytest.mark.parametrize("value", list(public(glassnet)))
def test_a_public_name_and_its_methods_have_examples(value):
    members = inspect.getmembers(value) if inspect.isclass(value) else []
    methods = [
        member
        for name, member in members
        if not name.startswith("_")
        and inspect.isroutine(member)
        and not isinstance(member, cached_property)
        and getattr(member, "__module__", "").startswith("glassnet")
    ]
    assert [
        each.__qualname__ for each in (value, *methods) if ">>> " not in (inspect.getdoc(each) or "")
    ] == []
