"""Messages name an option as the command line spells it."""

import ast
import re
import shlex
from pathlib import Path

import polars as pl
import pytest
import typer

import glassnet as library
from glassnet.cli.app import app
from glassnet.cli.console import tell


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("`time_limit`", ["--time-limit"]),
        ("`l2=0.1`", ["--l2", "0.1"]),
        ("`header=0`", ["--header", "0"]),
        ("`missing=[-999, 'not asked']`", ["--missing=-999", "--missing", "not asked"]),
        ("""`types={"it's $5": 'number'}`""", ["--type", "it's $5=number"]),
        ("`drop=['`a b`']`", ["--drop", "`a b`"]),
    ],
)
def test_an_option_can_be_pasted_into_a_shell(capsys, message, words):
    tell(f"Give {message} now.")
    assert shlex.split(capsys.readouterr().err) == ["Give", *words, "now."]


def test_a_name_with_backticks_is_left_alone(capsys):
    tell("There is no column '`drop`'.")
    assert capsys.readouterr().err == "There is no column '`drop`'.\n"


def test_every_option_in_a_message_exists():
    commands = typer.main.get_command(app).commands.values()
    options, named = {option.name for command in commands for option in command.params}, set()
    for room in "workflow", "tables", "tabular", "playground":
        for path in Path(library.__file__).with_name(room).rglob("*.py"):
            nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            texts = [str(node.value) for node in set(nodes) - docstrings if isinstance(node, ast.Constant)]
            named |= {name for text in texts for name in re.findall(r"`([a-z_]+)[=`]", text)}
    assert "target" in named
    assert named <= options


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit rows.csv --target y --degree 0", "--degree goes with --model polynomial."),
        ("fit rows.csv --target y --model mlp --time-limit 3", "--time-limit goes with --model table."),
        ("fit rows.csv --target y", "give --missing=-999. If it is a real value, give --type 'x=number'."),
        ("predict model rows.csv --jobs 0", "--jobs must be"),
        ("evaluate model rows.csv", "Give --target for"),
    ],
)
def test_mistakes(glassnet, command, message):
    pl.DataFrame({"x": [-999] * 10 + list(range(90)), "y": range(100)}).write_csv("rows.csv")
    library.save(library.Network([1, 1]), "model")
    outcome = glassnet(command)
    assert (outcome.code, outcome.out) == (1, "")
    assert message in outcome.err
    assert "`" not in outcome.err
