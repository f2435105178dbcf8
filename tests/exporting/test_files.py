"""Where exports go, and what is said when they cannot."""

import json
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import glassnet
from glassnet.cli.app import app
from glassnet.errors import GlassnetError


@pytest.fixture
def net():
    return glassnet.Network([2, 3, 1], seed=0)


def command(*arguments):
    return CliRunner().invoke(app, ["export", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_command_reports_its_files_and_memory(net, tmp_path):
    saved, source = tmp_path / "net.glassnet", tmp_path / "net.c"
    glassnet.save(net, saved)
    result = json.loads(command(saved, "--out", source, "--json"))
    assert result == glassnet.export(net, source)
    assert result["files"] == [str(source), str(tmp_path / "net.h")]
    assert f"{result['flash_bytes']:,} bytes of flash" in command(saved, "--out", source)
    assert command(saved, "--out", tmp_path / "net.ONNX") == f"Wrote {tmp_path / 'net.ONNX'}.\n"


@pytest.mark.parametrize(("saved", "out"), [("a.onnx", "a.onnx"), ("a.c", "a.c"), ("a.h", "a.c")])
def test_a_saved_model_is_never_replaced(net, tmp_path, saved, out):
    glassnet.save(net, tmp_path / saved)
    with pytest.raises(GlassnetError, match="would replace a saved model"):
        glassnet.export(net, tmp_path / out)
    assert [path.name for path in tmp_path.iterdir()] == [saved]
    assert glassnet.load(tmp_path / saved).sizes == net.sizes


def test_the_source_stays_if_its_header_cannot_be_written(net, tmp_path):
    (tmp_path / "net.c").write_text("before")
    (tmp_path / "net.h").symlink_to(tmp_path / "gone" / "net.h")
    with pytest.raises(FileNotFoundError):
        glassnet.export(net, tmp_path / "net.c")
    assert (tmp_path / "net.c").read_text() == "before"


def test_an_unknown_suffix(net, tmp_path):
    with pytest.raises(GlassnetError, match=r"must end in \.onnx or \.c"):
        glassnet.export(net, tmp_path / "net.tflite")


def test_weights_that_are_not_numbers(net, tmp_path):
    net.weights[0][0, 0] = np.nan
    with pytest.raises(GlassnetError, match="NaN or infinite"):
        glassnet.export(net, tmp_path / "net.c")


def test_only_onnx_needs_the_extra(net, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "glassnet.exporting.onnx_model", raising=False)
    with pytest.raises(GlassnetError, match=r"pip install .*\[onnx\]"):
        glassnet.export(net, tmp_path / "net.onnx")
    assert len(glassnet.export(net, tmp_path / "net.c")["files"]) == 2
