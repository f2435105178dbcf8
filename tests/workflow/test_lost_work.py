"""Checkpoints and outputs, when things go wrong."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import glassnet
from glassnet import GlassnetError
from glassnet.tabular.checkpoints import Checkpoints
from glassnet.workflow import fitting, predicting

X = np.random.default_rng(0).normal(size=(200, 2))
ROWS = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": X[:, 0] * X[:, 1]})
FULL = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture(autouse=True)
def eager_checkpoints(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("glassnet.tabular.checkpoints._SECONDS_BETWEEN_SAVES", 0.0)


def fit(**options):
    return glassnet.fit(ROWS, "y", **{"preset": "fast", "jobs": 1, "out": "model"} | options).predict(ROWS)


def saved():
    return {path.name: path.read_bytes() for path in Path("model.checkpoint").iterdir()}


@pytest.fixture
def offered(monkeypatch, caplog):
    """Stop a fit at its third member. The list then gathers the members that later fits work on."""
    offer, members, has_stopped = Checkpoints.offer, [], False

    def offer_until_stopped(self, member, state):
        if member >= 2 and not has_stopped:
            raise KeyboardInterrupt
        members.append(member)
        offer(self, member, state)

    monkeypatch.setattr(Checkpoints, "offer", offer_until_stopped)
    with pytest.raises(KeyboardInterrupt):
        fit()
    assert "The same command goes on" in caplog.text
    has_stopped = True
    members.clear()
    return members


def test_the_same_call_goes_on(offered):
    assert_array_equal(fit(), fit(out=None))
    assert min(offered) == 2
    assert [path.name for path in Path().iterdir()] == ["model"]


@pytest.mark.parametrize("other", [{"seed": 1}, {"time_limit": 1000}])
def test_another_fit_starts_again_unless_told_to_resume(offered, caplog, other):
    before = saved()
    with pytest.raises(GlassnetError, match="other data or settings"):
        fit(resume=True, **other)
    assert saved() == before
    fit(**other)
    assert "starts again" in caplog.text
    assert min(offered) == 0


def test_only_a_damaged_member_is_trained_again(offered):
    Path("model.checkpoint/member-1.safetensors").write_bytes(b"")
    assert_array_equal(fit(), fit(out=None))
    assert min(offered) == 1


def test_resume_insists_on_a_checkpoint():
    with pytest.raises(GlassnetError, match="no checkpoint"):
        fit(resume=True)


def test_a_checkpoint_that_cannot_be_written(caplog):
    Path("model.checkpoint").write_text("in the way")
    assert_array_equal(fit(), glassnet.load("model").predict(ROWS))
    assert caplog.text.count("Cannot save progress") == 1


@pytest.mark.parametrize("is_room_enough", [True, False])
def test_the_checkpoint_gives_way_to_the_model(monkeypatch, is_room_enough):
    def write_model(model, path):
        if Path("model.checkpoint").exists() or not is_room_enough:
            raise FULL
        Path(path).touch()

    monkeypatch.setattr(fitting, "write_model", write_model)
    if is_room_enough:
        fit()
        assert [path.name for path in Path().iterdir()] == ["model"]
    else:
        with pytest.raises(OSError, match="No space"):
            fit()
        assert "member-0.safetensors" in saved()


@pytest.fixture
def net():
    glassnet.save(net := glassnet.Network([3, 1], seed=0), "net")
    return net


def test_only_a_model_replaces_a_model(net):
    for replace in lambda: glassnet.predict(net, ROWS, out="net"), lambda: fit(report="net"):
        with pytest.raises(GlassnetError, match="would replace a saved model"):
            replace()
    assert glassnet.load("net").sizes == net.sizes
    assert_array_equal(fit(out="net"), glassnet.load("net").predict(ROWS))


@pytest.mark.parametrize("name", ["app.c", "app.h"])
def test_an_export_replaces_only_an_export(net, name):
    Path(name).write_text("int mine;")
    with pytest.raises(GlassnetError, match=f"{name} would replace a file that is not"):
        glassnet.export(net, "app.c")
    assert ({path.name for path in Path().iterdir()}, Path(name).read_text()) == ({"net", name}, "int mine;")
    Path(name).unlink()
    assert glassnet.export(net, "app.c") == glassnet.export(net, "app.c")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("out", ["/proc/model", "loop", "m" * 300])
def test_an_unwritable_place_is_found_before_the_table_is_read(out, net):
    Path("loop").symlink_to("loop")
    with pytest.raises(GlassnetError, match=r"Cannot write .* `out`"):
        glassnet.fit("absent.csv", "y", out=out)
    with pytest.raises(OSError, match=out):
        glassnet.save(net, out)


def test_a_full_temporary_folder_is_named(net, monkeypatch):
    def write_table(*_):
        raise RuntimeError(FULL)

    def usage(folder):
        return type("Usage", (), {"free": int(folder != tempfile.gettempdir())})

    monkeypatch.setattr(predicting, "write_table", write_table)
    monkeypatch.setattr(shutil, "disk_usage", usage)
    with pytest.raises(GlassnetError, match="Set TMPDIR"):
        glassnet.predict(net, ROWS, out="out.xlsx")


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("out", ["out.parquet", "out.csv"])
def test_sigterm_leaves_no_temporary_files(net, out):
    Path("temporary").mkdir()
    command = [sys.executable, "-m", "glassnet", "predict", "net", "-", "--out", out]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": "temporary"}
    ) as process:
        while not [path for path in Path().glob(".*.part") if time.sleep(0.3) or path.exists()]:
            assert process.poll() is None
            time.sleep(0.05)
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert {path.name for path in Path().rglob("*")} == {"net", "temporary"}


@pytest.mark.parametrize("option", [{"out": True}, {"report": True}, {"cluster": True}, {"resume": "model"}])
def test_an_option_of_the_wrong_type_is_named(option):
    with pytest.raises(GlassnetError, match=f"`{next(iter(option))}` must be"):
        fit(**option)
