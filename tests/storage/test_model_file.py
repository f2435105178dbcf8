import errno
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import glassnet
from glassnet import ModelFileError
from glassnet.storage import model_file

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(60, 3)) * [1, 1e4, 1]


@pytest.fixture(scope="module")
def saved(shop, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "table.glassnet"
    glassnet.save(
        glassnet.TableRegressor("fast", random_state=0).fit(shop.drop("sales"), shop["sales"]), path
    )
    return path


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (glassnet.MLPClassifier((5, 4), ["tanh", "gelu"], max_iter=5, class_weight={True: 2.0}), X[:, 0] > 0),
        (
            glassnet.MLPClassifier(np.array([5]), solver="lbfgs", max_iter=5, warm_start=True),
            np.array(["é", '"b"', "c"] * 20),
        ),
        (glassnet.MLPClassifier(max_iter=5, early_stopping=True, n_iter_no_change=np.inf), X > 0),
        (glassnet.MLPRegressor("poisson", max_iter=5), np.abs(X[:, :2])),
        (glassnet.PolynomialRegressor(3), X[:, 0]),
        (glassnet.TableClassifier("fast", random_state=1), np.array([3, 5, 9] * 20)),
        (glassnet.TableRegressor("fast", random_state=1), X[:, :2]),
    ],
)
def test_a_model_comes_back_whole(model, y, tmp_path):
    glassnet.save(model.fit(X, y), tmp_path / "model")
    loaded = glassnet.load(tmp_path / "model")
    assert type(loaded) is type(model)
    np.testing.assert_equal(loaded.get_params(), model.get_params())
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert not hasattr(loaded, "held_out_predictions_")
    for name in set(dir(model)) - {"held_out_predictions_"}:
        if name.endswith("_") and name[0] != "_" and hasattr(model, name):
            np.testing.assert_equal(getattr(loaded, name), getattr(model, name), name)


def test_a_network_comes_back_whole(tmp_path):
    net = glassnet.Network([3, 4, 2], "silu", "huber", loss_parameter=0.2)
    glassnet.save(net, tmp_path / "net")
    loaded = glassnet.load(tmp_path / "net")
    assert (loaded.architecture, loaded.seed, loaded.parameters.tobytes()) == (
        net.architecture,
        net.seed,
        net.parameters.tobytes(),
    )


def test_a_drawn_seed_is_kept_and_repeats_the_fit(tmp_path):
    glassnet.save(glassnet.TableRegressor("fast").fit(X, X[:, 0]), tmp_path / "model")
    loaded = glassnet.load(tmp_path / "model")
    np.testing.assert_array_equal(
        loaded.predict(X), glassnet.TableRegressor(**loaded.get_params()).fit(X, X[:, 0]).predict(X)
    )


def test_a_model_that_holds_nan_is_not_saved(tmp_path):
    net = glassnet.Network([1, 1])
    net.weights[0][0, 0] = np.nan
    with pytest.raises(glassnet.GlassnetError, match="cannot be saved"):
        glassnet.save(net, tmp_path / "net")
    assert not list(tmp_path.iterdir())


def rewritten(source, path, edit=lambda description, tensors: None, **metadata):
    """Change a file as a careful forger would, with a matching checksum."""
    with safetensors.safe_open(source, "numpy") as file:
        old, tensors = file.metadata(), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    edit(description := json.loads(old["model"]), tensors)
    text = json.dumps(description)
    safetensors.numpy.save_file(
        tensors, path, old | {"model": text, "checksum": model_file._checksum(text, tensors)} | metadata
    )
    return path


def test_files_that_are_not_whole_models_are_refused(saved, tmp_path):
    whole, path = saved.read_bytes(), tmp_path / "file"
    flipped = whole[:-5] + bytes([whole[-5] ^ 1]) + whole[-4:]
    foreign = safetensors.numpy.save({"w": np.ones(2)})
    cases = [
        (b"", "not a glassnet"),
        (b"a,b\n1,2\n", "not a glassnet"),
        (pickle.dumps([1] * 9), "not a glassnet"),
        (foreign, "not a glassnet"),
    ]
    for content, message in [
        *cases,
        (whole[:100], "cut short"),
        (whole[:-1], "cut short"),
        (flipped, "damaged.*checksum"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ModelFileError, match=message):
            glassnet.load(path)
    with pytest.raises(ModelFileError, match=r"version 99, from a newer glassnet.*upgrade"):
        glassnet.load(rewritten(saved, path, version="99"))


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


@settings(max_examples=300)
@given(st.randoms(use_true_random=True))
@pytest.mark.filterwarnings("ignore")
def test_an_inconsistent_file_is_refused_or_harmless(saved, shop, random):
    def damage(description, tensors):
        if random.random() < 0.6:
            name = random.choice(sorted(name for name in tensors if tensors[name].size < 1000))
            tensor = tensors[name]
            choices = [
                tensor[1:],
                tensor[None],
                tensor + 1000,
                tensor - 1000,
                tensor[::-1],
                tensor.astype(np.int16),
            ]
            tensors[name] = np.ascontiguousarray(random.choice(choices))
        else:
            parts = description["model"]
            holder, key = random.choice(
                list(places([parts["operations"], parts["columns"], parts["intervals"]]))
            )
            holder[key] = random.choice([None, -1, "0", [], {"tuple": []}, {"tensor": "1"}])

    path = rewritten(saved, saved.with_name("forged"), damage)
    try:
        predicted = glassnet.load(path).predict(shop[:20])
    except glassnet.GlassnetError:
        return
    assert predicted.shape == (20,)
    assert np.isfinite(predicted).all()


def test_a_full_disk_leaves_the_previous_file(saved, tmp_path, monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "model").write_bytes(b"previous")
    monkeypatch.setattr(os, "fsync", no_room)
    with pytest.raises(OSError, match=r"No space left.*model"):
        glassnet.save(glassnet.load(saved), path)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("model", b"previous")]


def test_a_save_that_is_killed_leaves_the_previous_file(tmp_path):
    (path := tmp_path / "model").write_bytes(b"previous")
    dying = (
        "import os, sys, glassnet; os.fsync = lambda _: "
        "os._exit(9); glassnet.save(glassnet.Network([9, 9]), "
        "sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", dying, path], check=False).returncode == 9
    assert path.read_bytes() == b"previous"
