"""Things that compiled, threaded code gets wrong unless it takes care."""

import os
import platform
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

import glassnet
from glassnet.engine import compiling
from glassnet.engine.cores import Pace, thread_count
from glassnet.engine.machine.emitter import FEATURES
from glassnet.engine.shuffling import Shuffler

ENGINE_TESTS = [
    str(Path(__file__).with_name(f"test_{name}.py"))
    for name in ("gradients", "trajectories", "embeddings", "muon", "bfloat16")
]
SMALL_FIT = (
    "import glassnet; glassnet.train(glassnet.Network([1, 2, 1]), [1, 2], [1, 2], epochs=1, shuffle=False)"
)
SMALL_SHUFFLE = "import numpy, glassnet.engine.shuffling as s; s.Shuffler.seeded(0).shuffle(numpy.arange(3))"


def python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )


def test_kernels_stay_in_bounds_when_compiled_for_avx2_or_neon():
    """One run covers both: the checks are on, and the vectors are narrower than an AVX-512 machine's own."""
    narrow = (
        {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"} if "+avx2" in FEATURES else {}
    )
    result = python(
        "-m", "pytest", *ENGINE_TESTS, "-x", "-p", "no:cacheprovider", NUMBA_BOUNDSCHECK="1", **narrow
    )
    assert result.returncode == 0, result.stdout[-3000:]


def test_bounds_checks_reach_the_vector_primitives():
    overrun = (
        "import numpy as np, glassnet.engine.statistics as s; a = np.ones((2, "
        "99)); s._summarise.compiled('x', a, a)(a, a)"
    )
    assert "IndexError" in python("-c", overrun, NUMBA_BOUNDSCHECK="1").stderr


def test_the_first_process_says_that_it_compiles_and_the_second_does_not(tmp_path):
    first, second = (python("-c", SMALL_SHUFFLE, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert (first.returncode, first.stderr.count("compiling")) == (0, 1)
    assert (second.returncode, second.stderr) == (0, "")


def test_training_is_cached_too():
    exec(SMALL_FIT)
    assert python("-c", SMALL_FIT).stderr == ""


def test_kernels_work_with_nowhere_to_cache_them():
    no_folder = "import numba.core.caching as c; c.CacheImpl._locator_classes = []; "
    result = python("-c", no_folder + SMALL_SHUFFLE)
    assert (result.returncode, result.stderr.count("compiling")) == (0, 1)


def test_an_edit_to_any_engine_file_changes_the_cache_key(tmp_path, monkeypatch):
    (tmp_path / "machine").mkdir()
    monkeypatch.setattr(compiling, "__file__", str(tmp_path / "compiling.py"))
    digests = set()
    for source in "LEAK = 0.01", "LEAK = 0.02":
        (tmp_path / "machine" / "callee.py").write_text(source)
        digests.add(compiling._source_digest.__wrapped__())
    assert len(digests) == 2


@pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64", "arm64", "aarch64"), reason="no flush mode"
)
def test_moments_never_go_subnormal_and_the_callers_mode_is_kept():
    net, X, y = reference.problem([2, 3, 1], 4, "relu", dtype="float32")
    adam = glassnet.Adam()
    glassnet.train(net, X, y, adam, epochs=1)
    net.biases[0][:] = -100  # The units die, and their moments decay.
    glassnet.train(net, X, y, adam, epochs=880)
    moments = np.abs(adam.state.moments)
    assert not ((moments > 0) & (moments < np.finfo(np.float32).tiny)).any()
    assert np.float32(1e-38) / np.float32(100) > 0


@pytest.mark.parametrize(
    ("optimizer", "size", "loss"),
    [(glassnet.SGD(50.0), 1.0, "squared_error"), (glassnet.Adam(), 1e30, "cross_entropy")],
)
def test_divergence_is_reported_and_undone(optimizer, size, loss):
    net, X, y = reference.problem([3, 8, 2], 64, "relu", loss, "float32")
    before = net.parameters.copy()
    with pytest.raises(glassnet.DivergenceError, match=r"diverged by epoch \d+.*Lower the learning rate"):
        glassnet.train(net, size * X, y, optimizer, epochs=20)
    np.testing.assert_array_equal(net.parameters, before)


def test_relu_does_not_hide_a_poisoned_weight():
    net, X, y = reference.problem([3, 8, 1], 10, "relu")
    net.weights[0][0, 0] = np.nan
    assert np.isnan(net.loss_and_gradients(X, y)[0])


@given(rows=st.integers(0, 3000), seed=st.integers(0, 2**32 - 1))
def test_shuffles_are_numpys(rows, seed):
    ours, theirs, shuffler, random = (
        np.arange(rows),
        np.arange(rows),
        Shuffler.seeded(seed),
        np.random.RandomState(seed),
    )
    for _ in range(3):
        shuffler.shuffle(ours)
        random.shuffle(theirs)
    np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_array_equal(shuffler.draw(7, 5), random.choice(7, 5))


def fitted_parameters(seed):
    net, X, y = reference.problem([30, 200, 100, 4], 2000, "relu", "cross_entropy", "float32", seed)
    glassnet.train(net, X, y, epochs=3, batch_size=250)
    return net.parameters.tobytes()


def test_fits_at_once_equal_fits_in_turn():
    in_turn = [fitted_parameters(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fitted_parameters, range(4))) == in_turn
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("glassnet")]


def test_joblib_workers_share_the_cores():
    counts = joblib.Parallel(2)(joblib.delayed(thread_count)(None) for _ in range(2))
    assert counts == [max(joblib.cpu_count() // 2, 1)] * 2


@pytest.mark.parametrize("team_cost", [0.5, 3.0])
def test_the_pace_settles_on_the_faster_choice(team_cost):
    pace, choices = Pace(together=True), []
    for _ in range(2000):
        choices.append(pace.together)
        pace.record(0.003 * (team_cost if pace.together else 1.0), rows=100, stalled=False)
    assert np.mean(choices) == pytest.approx(float(team_cost < 1), abs=0.03)


def test_ctrl_c_abandons_one_long_step(monkeypatch):
    """The signal is faked, by failing the wait for the step."""
    net, X, y = reference.problem([8, 1500, 1500, 1], 60_000, dtype="float32")
    before = net.parameters.copy()
    glassnet.train(net.astype("float32"), X[:1], y[:1], epochs=1)

    def interrupted(*_, **__):
        time.sleep(0.05)
        raise KeyboardInterrupt

    monkeypatch.setattr("glassnet.engine.waiting.wait", interrupted)
    with pytest.raises(KeyboardInterrupt):
        glassnet.train(net, X, y, epochs=1, batch_size=None, shuffle=False)
    np.testing.assert_array_equal(net.parameters, before)
