import gzip
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import joblib
import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster
from sklearn.model_selection import cross_val_score

import glassnet as library
from glassnet.tabular import disk_rows, ensemble

FIT = "fit rows.csv --target y --preset fast"


@pytest.fixture
def rows(glassnet, monkeypatch):
    """Sorted by the target, whose last class is too rare for a sample. Blocks are made small to match."""
    monkeypatch.setattr(disk_rows, "BLOCK_BYTES", 60_000)
    monkeypatch.setattr("glassnet.tables.reading.pieces._HEAD_BYTES", 10_000)
    random = np.random.default_rng(0)
    x, town = random.normal(size=(12_000, 3)).round(4), random.integers(3, size=12_000)
    frame = pl.DataFrame(x, list("abc")).with_columns(
        town=np.array(["Ayr", 'a "quoted",\nline', "Cork"])[town],
        y=np.where(x[:, 0] * x[:, 1] + town - 1 > 0, "up", "down"),
        id=np.arange(12_000) // 4,
    )
    frame = frame.sort("y")
    frame[7777, "y"] = "alone"
    frame.write_csv("rows.csv")
    return frame


def predictions(path, rows):
    return library.load(path).predict_proba(rows).tobytes()


def test_a_sorted_file_trains_in_pieces_as_well_as_in_memory(glassnet, rows, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    whole, streamed = glassnet(f"{FIT} --json").json, glassnet(f"{FIT} --json --memory 500KB --out model")
    assert "Encoded 12,000 rows to disk" in streamed.err
    assert streamed.json["classes"] == whole["classes"] == ["alone", "down", "up"]
    assert streamed.json["scores"]["accuracy"] == pytest.approx(whole["scores"]["accuracy"], abs=0.015)
    assert library.load("model").score(rows, rows["y"]) > 0.97
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "rows.csv"]


@pytest.mark.parametrize("option", ["--groups id", "--time id", "--validation rows.csv", "--weight id"])
def test_ways_to_hold_out_work_in_pieces(glassnet, rows, option):
    whole, streamed = (glassnet(f"{FIT} {option} --json {more}").json for more in ("", "--memory 500KB"))
    if "time" not in option:  # Its backtest is on the sample.
        assert streamed["scored_rows"] == pytest.approx(whole["scored_rows"], rel=0.5)
    assert streamed["scores"]["accuracy"] > 0.9


@pytest.mark.parametrize("form", ["csv", "gzip", "utf-16", "parquet", "csv folder", "parquet folder"])
def test_pieces_give_the_predictions_of_the_whole(glassnet, rows, form):
    glassnet("fit rows.csv --target a --time-limit 0.1 --out model")
    text, source = Path("rows.csv").read_text(), Path("source")
    if "folder" in form:
        source.mkdir()
        (source / "_SUCCESS").touch()
        for number, part in enumerate(rows.iter_slices(1000)):
            getattr(part, f"write_{form.split()[0]}")(source / f"part-{number}.{form.split()[0]}")
    elif form == "parquet":
        rows.write_parquet(source)
    else:
        source.write_bytes(
            gzip.compress(text.encode())
            if form == "gzip"
            else text.encode("utf-16" if form == "utf-16" else "utf-8")
        )
    glassnet("predict model rows.csv --keep town --out whole.parquet")
    assert glassnet("predict model source --keep town --memory 500KB --out pieces.parquet").code == 0
    assert pl.read_parquet("pieces.parquet").equals(pl.read_parquet("whole.parquet"))
    for memory in "500KB", "1GB":
        assert (
            glassnet(f"fit source --target y --time-limit 0.1 --memory {memory} --json").json["rows"]
            == 12_000
        )


def test_a_fault_in_a_late_piece_names_its_line(glassnet, rows):
    rows[11_000, "b"] = np.inf
    rows.drop("town").write_csv("rows.csv")
    assert "rows.csv: line 11002 has an infinite value in column 'b'" in glassnet(f"{FIT} --memory 500KB").err


def test_disk_space_is_checked_first(glassnet, rows, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 1000}))
    assert "Set TMPDIR" in glassnet(f"{FIT} --memory 500KB").err


@pytest.mark.parametrize("memory", ["1GB", "500KB"])
def test_resuming_ends_with_the_same_model(glassnet, rows, monkeypatch, memory):
    command, stages = f"{FIT} --memory {memory} --jobs 1 --out model", []
    glassnet(command.replace("out model", "out unbroken"))
    monkeypatch.setattr("glassnet.tabular.checkpoints._SECONDS_BETWEEN_SAVES", 0.0)
    offer = ensemble.Checkpoints.offer

    def offer_until_the_power_fails(self, member, state):
        stages.append(member)
        if len(stages) == 25:
            raise OSError("The power failed")
        offer(self, member, state)

    monkeypatch.setattr(ensemble.Checkpoints, "offer", offer_until_the_power_fails)
    assert "The power failed" in glassnet(command).err
    assert "other data or settings" in glassnet(f"{command} --resume --seed 1").err
    stages[:] = [None] * 25
    assert glassnet(f"{command} --resume").code == 0
    assert 0 not in stages
    assert predictions("model", rows) == predictions("unbroken", rows)
    assert not Path("model.checkpoint").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_leaves_the_old_model_and_a_checkpoint(rows):
    Path("model").write_bytes(b"previous")
    command = [sys.executable, *shlex.split("-m glassnet fit rows.csv --target y --preset best --out model")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not list(Path().glob("model.checkpoint/member-*")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].endswith("Interrupted.\n")
    assert (process.returncode, Path("model").read_bytes()) == (130, b"previous")


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


def tasks_run(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.mark.parametrize("memory", ["1GB", "500KB"])
def test_a_cluster_gives_the_local_model_and_predictions(glassnet, rows, client, memory, monkeypatch):
    monkeypatch.setattr(disk_rows, "BLOCK_BYTES", 32 << 20)  # As the workers have it.
    before, on_cluster = tasks_run(client), f"--memory {memory} --cluster {client.scheduler.address}"
    glassnet(f"{FIT} --memory {memory} --out local")
    assert glassnet(f"{FIT} {on_cluster} --out remote").code == 0
    assert predictions("remote", rows) == predictions("local", rows)
    assert glassnet(f"predict local rows.csv --probabilities {on_cluster}") == glassnet(
        "predict local rows.csv --probabilities"
    )
    assert tasks_run(client) >= before + 5


def test_joblibs_backend_spreads_members_and_searches(rows, client):
    X, y, model = rows[::6, :4], rows["a"][::6], library.TableRegressor("fast", random_state=0)
    local, local_scores, before = (
        model.fit(X, y).predict(X),
        cross_val_score(model, X, y, cv=2),
        tasks_run(client),
    )
    with joblib.parallel_config(backend="dask"):
        np.testing.assert_array_equal(model.fit(X, y).predict(X), local)
        assert tasks_run(client) >= before + 4
        np.testing.assert_array_equal(cross_val_score(model, X, y, cv=2, n_jobs=2), local_scores)


def test_a_worker_may_be_killed_midway(glassnet, rows, client):
    glassnet("fit rows.csv --target y --out local")
    workers, killed = client.run(lambda: psutil.Process().pid), []

    def kill_a_busy_worker():
        for _ in range(6000):
            if busy := [address for address, tasks in client.processing().items() if tasks]:
                killed.append(psutil.Process(workers[busy[0]]).kill())
                return
            time.sleep(0.01)

    (killer := threading.Thread(target=kill_a_busy_worker)).start()
    assert glassnet(f"fit rows.csv --target y --out remote --cluster {client.scheduler.address}").code == 0
    killer.join()
    assert killed
    assert predictions("remote", rows) == predictions("local", rows)


def test_an_unreachable_cluster_is_named(glassnet, rows, monkeypatch):
    monkeypatch.setattr("glassnet.cluster._SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as reserved:  # Ours, and not listening.
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert f"Cannot reach a Dask scheduler at {address}" in glassnet(f"{FIT} --cluster {address}").err


def test_python_takes_a_client_or_its_address(rows, client):
    rows, before = rows[::20].filter(pl.col("y") != "alone"), tasks_run(client)
    local, model = (library.fit(rows, "y", preset="fast", cluster=cluster) for cluster in (None, client))
    assert tasks_run(client) > before
    assert model.predict_proba(rows).tobytes() == local.predict_proba(rows).tobytes()
    for source, cluster in (rows, client), ("rows.csv", client.scheduler.address):
        before = tasks_run(client)
        assert library.predict(model, source, cluster=cluster).equals(library.predict(local, source))
        assert tasks_run(client) > before
    assert client.status == "running"
