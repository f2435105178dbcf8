"""Training, as a tab asks for it."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet
from glassnet.playground.curve import Curve, Point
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
    assert (stepped.epochs, stepped.steps, *stepped.next_batch) == (1, whole.steps, *whole.next_batch)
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


def test_a_frame_shows_the_engines_gradients_and_neurons(ask, repeat):
    tab = Tab(BUILT_IN)
    ask(tab, "configure", query={"data": "xor", "l2": "0.01"})
    reply = ask(tab, "epoch")
    frame, copy = reply["frame"], repeat(reply["script"])
    loss, gradients = copy["net"].loss_and_gradients(copy["X"], copy["y"], l2=0.01)
    assert frame["losses"][0] == pytest.approx(loss)
    for shown, gradient in zip(frame["gradients"], gradients.weights, strict=True):
        assert_allclose(shown, gradient.ravel(), rtol=1e-6)
    assert_allclose(np.concatenate(frame["biases"]), np.concatenate(copy["net"].biases), rtol=1e-6)
    assert_allclose(np.concatenate(frame["biasGradients"]), np.concatenate(gradients.biases), rtol=1e-6)
    assert_allclose(frame["gradientSizes"], [np.sqrt(np.mean(part**2)) for part in gradients.weights])
    grid, (weights, *_), (biases, *_) = (
        np.transpose(frame["neurons"][0]),
        copy["net"].weights,
        copy["net"].biases,
    )
    assert_allclose(np.transpose(frame["neurons"][1]), np.tanh(grid @ weights + biases), atol=1e-6)
    assert grid[0, 0] < 0 < grid[0, 1]  # A picture starts at its top left.


def test_with_batches_of_one_the_next_step_is_the_walks_update(ask):
    tab = Tab(BUILT_IN)
    scene = ask(tab, "configure", query={"batch": "1", "optimizer": "adam"})["scene"]
    stage = scene["stages"].index(["update", 1])
    walk = ask(tab, "epoch", stage=stage)["walk"]
    assert "exactly this update" in walk["note"]
    assert (
        f"takes row {walk['row']} next" in ask(tab, "look", stage=stage, row=walk["row"] + 1)["walk"]["note"]
    )
    promised = float(re.search(r"W\[0,0\] ← .* = (\S+)$", "\n".join(walk["lines"]), re.M)[1])
    assert ask(tab, "step")["frame"]["weights"][0][0] == pytest.approx(promised, rel=5e-4)


def test_with_larger_batches_the_walk_says_what_the_next_step_will_use(ask):
    tab = Tab(BUILT_IN)
    scene = ask(tab, "configure")["scene"]
    before = ask(tab, "look", stage=scene["stages"].index(["update", 2]))
    mean = float(re.search(r"next 10 rows. For W\[0,0\] their mean is (\S+),", before["walk"]["note"])[1])
    moved = ask(tab, "step")["frame"]["weights"][1][0] - before["frame"]["weights"][1][0]
    assert moved == pytest.approx(-0.03 * mean, rel=2e-3)


def test_a_long_curve_is_thinned_but_keeps_its_ends():
    curve = Curve(Point(0, 1.0, 1.0))
    for steps in range(1, 20_001):
        curve.add(Point(steps, 1 / steps, abs(steps - 777.0)), ends_epoch=True)
    steps = [point.steps for point in curve.points]
    assert len(steps) <= 1000
    assert (steps[0], steps[-1], curve.best_on_test.steps) == (0, 20_000, 777)
    assert 0 < min(np.diff(steps)) <= max(np.diff(steps)) < 200


def test_the_copies_of_a_row_are_known_as_one(ask):
    scene = ask(Tab(BUILT_IN), "configure", query={"data": "two-layer"})["scene"]
    assert (len(scene["firstCopies"]), len(set(scene["firstCopies"]))) == (1005, 5)


@pytest.mark.parametrize("data", SOURCES)
def test_every_stage_of_a_walk_has_equations_and_leaves_the_run_alone(ask, data):
    tab = Tab(BUILT_IN)
    first = ask(tab, "configure", query={"data": data})
    for stage in range(len(first["scene"]["stages"])):
        reply = ask(tab, "look", row=3, stage=stage)
        assert all(" = " in line for line in reply["walk"]["lines"] or [""])
    assert_array_equal(reply["frame"]["weights"][0], first["frame"]["weights"][0])


def test_a_new_pace_keeps_the_run_and_any_other_setting_restarts_it(ask):
    tab = Tab(BUILT_IN)
    ask(tab, "epoch")
    assert ask(tab, "configure", query={"speed": "100", "until": "2"})["frame"]["epoch"] == 1
    reply = ask(tab, "run")
    assert (reply["frame"]["epoch"], reply["pause"]) == (2, True)
    assert ask(tab, "configure", query={"seed": "1"})["frame"]["epoch"] == 0


@pytest.mark.parametrize("data", [*SOURCES, "table"])
def test_the_script_uses_public_names_and_prints_the_losses_on_the_page(
    ask, data, penguins_path, repeat, capsys
):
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


@pytest.mark.parametrize("data", SOURCES)
def test_a_presets_walk_shows_every_term(ask, data):
    tab = Tab(BUILT_IN)
    scene = ask(tab, "configure", query={"data": data})["scene"]
    sizes = scene["sizes"]
    for stage, (phase, column) in enumerate(scene["stages"]):
        lines = ask(tab, "look", stage=stage)["walk"]["lines"]
        assert not any("more" in line for line in lines)
        if phase == "forward":
            assert [line.count("×") for line in lines] == [sizes[column - 1]] * sizes[column]
