"""Training, as a tab asks for it."""

import base64
import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet.playground.own_table import OwnTable
from glassnet.playground.problems import BUILT_IN
from glassnet.playground.run import Run
from glassnet.playground.script import script
from glassnet.playground.tab import Tab

SOURCES = {source.preset.data: source for source in BUILT_IN}


def new_run(data, **query):
    settings = SOURCES[data].preset.changed_by(query)
    return Run(settings, SOURCES[data].load(settings))


def finished(data):
    run = new_run(data)
    for _ in range(run.settings.until):
        run.finish_epoch()
    return run


def ask(tab, action, **more):
    def unpack(value):
        return np.frombuffer(base64.b64decode(value["floats"]), "<f4") if "floats" in value else value

    return json.loads(tab.answer(json.dumps({"action": action, **more})), object_hook=unpack)


@pytest.mark.parametrize("data", SOURCES)
@pytest.mark.parametrize(
    "query", [{}, {"optimizer": "adam", "batch": "32", "l2": "0.001", "decay": "0.99", "layers": "3-2"}]
)
def test_the_script_repeats_any_mix_of_steps_and_epochs(data, query, repeat):
    run = new_run(data, **query)
    for move in [run.step, run.step, run.finish_epoch, run.finish_epoch] + [run.step] * 13:
        move()
    assert run.rows_done
    assert not np.array_equal(run.net.parameters, new_run(data, **query).net.parameters)
    assert_array_equal(repeat(script(run))["net"].parameters, run.net.parameters)


def test_an_epoch_of_single_steps_is_an_epoch():
    stepped, whole = new_run("moons", batch="32"), new_run("moons", batch="32")
    whole.finish_epoch()
    for _ in range(9):  # 280 rows.
        stepped.step()
    assert (stepped.epochs, stepped.steps, stepped.next_row) == (1, whole.steps, whole.next_row)
    assert_allclose(stepped.epoch_losses, whole.epoch_losses, rtol=1e-12)


@pytest.mark.parametrize(
    ("data", "loss"), [("maclaurin", 1.8965386261105e-5), ("product", 8.1895477171194e-6)]
)
def test_a_preset_gives_its_lessons_final_loss(data, loss):
    assert finished(data).epoch_losses[-1] == pytest.approx(loss, rel=1e-9)


def test_the_two_layer_preset_gives_its_lessons_final_loss():
    run = finished("two-layer")
    assert (run.steps, run.step_loss) == (500, pytest.approx(0.013101796815155246, rel=1e-9))


@pytest.mark.parametrize("data", ["circles", "xor", "moons", "spiral"])
def test_each_toy_is_learned_with_its_preset(data):
    run = finished(data)
    _, _, X_test, y_test = run.dataset.rows
    assert np.mean(run.net.predict(X_test) == y_test) > 0.9


def test_noise_and_split_change_the_rows():
    X, _, X_test, _ = new_run("circles", noise="0", test_share="0.75").dataset.rows
    assert (len(X), len(X_test)) == (100, 300)
    assert np.hypot(*X.T).max() <= 3 < np.hypot(*new_run("circles", noise="0.5").dataset.rows[0].T).max()


def test_a_frame_shows_the_engines_gradients_and_neurons(repeat):
    tab = Tab(BUILT_IN)
    ask(tab, "configure", query={"data": "xor", "l2": "0.01"})
    reply = ask(tab, "epoch")
    frame, copy = reply["frame"], repeat(reply["script"])
    loss, gradients = copy["net"].loss_and_gradients(copy["X"], copy["y"], l2=0.01)
    assert frame["losses"][0] == pytest.approx(loss)
    for shown, gradient in zip(frame["gradients"], gradients.weights, strict=True):
        assert_allclose(shown, gradient.ravel(), rtol=1e-6)
    grid, (weights, *_), (biases, *_) = (
        np.transpose(frame["neurons"][0]),
        copy["net"].weights,
        copy["net"].biases,
    )
    assert_allclose(np.transpose(frame["neurons"][1]), np.tanh(grid @ weights + biases), atol=1e-6)
    assert grid[0, 0] < 0 < grid[0, 1]  # A picture starts at its top left.


def test_with_batches_of_one_the_next_step_is_the_walks_update():
    tab = Tab(BUILT_IN)
    scene = ask(tab, "configure", query={"batch": "1", "optimizer": "adam"})["scene"]
    line = ask(tab, "epoch", stage=scene["stages"].index(["update", 1]))["walk"]["lines"][0]
    promised = float(re.search(r"W\[0,0\] ← .* = (\S+)$", line)[1])
    assert ask(tab, "step")["frame"]["weights"][0][0] == pytest.approx(promised, rel=5e-4)


@pytest.mark.parametrize("data", SOURCES)
def test_every_stage_of_a_walk_has_equations_and_leaves_the_run_alone(data):
    tab = Tab(BUILT_IN)
    first = ask(tab, "configure", query={"data": data})
    for stage in range(len(first["scene"]["stages"])):
        reply = ask(tab, "look", row=3, stage=stage)
        assert all(" = " in line for line in reply["walk"]["lines"] or [""])
    assert_array_equal(reply["frame"]["weights"][0], first["frame"]["weights"][0])


def test_a_new_pace_keeps_the_run_and_any_other_setting_restarts_it():
    tab = Tab(BUILT_IN)
    ask(tab, "epoch")
    assert ask(tab, "configure", query={"speed": "100", "until": "2"})["frame"]["epoch"] == 1
    reply = ask(tab, "run")
    assert (reply["frame"]["epoch"], reply["pause"]) == (2, True)
    assert ask(tab, "configure", query={"seed": "1"})["frame"]["epoch"] == 0


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"layers": "4-17"}, "'layers' must be at most 6 widths, each from 1 to 16, not '4-17'"),
        ({"layers": "1-1-1-1-1-1-1"}, "at most 6 widths"),
        ({"batch": "0"}, "from 1 to 5000"),
        ({"rate": "nan"}, "'rate' must be a number"),
        ({"seed": "many"}, "'seed' must be a whole number"),
        ({"activation": "step"}, "one of 'identity', 'relu'"),
        ({"layer": "3"}, "Did you mean 'layers'?"),
        ({"data": "moon"}, "Did you mean 'moons'?"),
    ],
)
def test_a_bad_setting_is_named_and_the_run_goes_on(query, message):
    tab = Tab(BUILT_IN)
    ask(tab, "epoch")
    assert message in ask(tab, "configure", query=query)["error"]
    assert ask(tab, "epoch")["frame"]["epoch"] == 2


@pytest.mark.parametrize("action", ["step", "epoch", "run"])
@pytest.mark.parametrize(
    "query", [{"rate": "3"}, {"rate": "1000", "activation": "relu", "layers": "9-9-9-9"}]
)
def test_divergence_is_explained_and_the_model_can_still_be_kept(action, query, tmp_path):
    tab = Tab(BUILT_IN)
    ask(tab, "configure", query={"data": "product"} | query)
    replies = [ask(tab, action, stage=3) for _ in range(30)]
    assert "lower learning rate" in replies[-1]["divergence"]
    (tmp_path / "model").write_bytes(base64.b64decode(ask(tab, "download")["model"]))
    assert np.isfinite(glassnet.load(tmp_path / "model").parameters).all()
    assert not ask(tab, "reset")["divergence"]


@pytest.mark.parametrize("data", [*SOURCES, "table"])
def test_the_script_uses_public_names_and_prints_the_losses_on_the_page(data, penguins_path, repeat, capsys):
    tab = Tab([*BUILT_IN, OwnTable(str(penguins_path), "sex", drop=["year"]).as_problem()])
    ask(tab, "configure", query={"data": data, "l2": "0.01"})
    ask(tab, "epoch")
    reply = ask(tab, "step")
    public = {*glassnet.__all__, *(f"datasets.{name}" for name in glassnet.datasets.__all__)}
    assert set(re.findall(r"\bglassnet\.([\w.]+)\(", reply["script"])) <= public
    assert re.findall(r"^.*\bimport\b.*", reply["script"], re.M) == ["import numpy as np", "import glassnet"]
    repeat(reply["script"])
    printed = re.findall(r"(?:training|test) loss: (.+)", capsys.readouterr().out)
    assert_allclose(list(map(float, printed)), reply["frame"]["losses"], rtol=1e-6)
