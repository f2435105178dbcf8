import subprocess
import sys

import numpy as np
import pytest
import reference

import glassnet
from glassnet import plot


@pytest.fixture
def ax():
    return plot.detached_axes()


def test_curves_draw_the_history(ax):
    net, X, y = reference.problem([2, 4, 3], 40, loss="cross_entropy")
    history = glassnet.train(net, X, y, epochs=5, validation=(X[:9], y[:9]), record_accuracy=True)
    assert plot.loss(history, ax) is ax
    assert [list(line.get_ydata()) for line in ax.lines] == [history.loss, history.validation_loss]
    assert list(plot.accuracy(history, plot.detached_axes()).lines[0].get_ydata()) == history.accuracy
    with pytest.raises(glassnet.GlassnetError, match="record_steps"):
        plot.loss(history, ax, per_step=True)


def test_a_fit_shows_its_curve_residuals_and_range(ax):
    x, y = np.array([0.0, 1, 2]), np.array([0.0, 2, 1])
    line = glassnet.PolynomialRegressor(1).fit(x[:, None], y)
    plot.fit(line, x, y, ax, span=(-1, 4))
    assert ax.lines[0].get_xydata()[[0, -1]].ravel() == pytest.approx([-1, 0, 4, 2.5])
    assert (ax.patches[0].get_x(), ax.patches[0].get_width()) == (0, 2)
    assert plot.residuals(line, x, y, plot.detached_axes()).collections[0].get_offsets()[
        :, 1
    ].tolist() == pytest.approx([-0.5, 1, -0.5])


def test_a_decision_surface_is_the_right_way_round_and_labels_stay_text(ax):
    X = np.random.default_rng(0).normal(size=(80, 2))
    y = np.where(X[:, 0] > 0, r"$\right$", "_left")
    plot.decision_surface(glassnet.MLPClassifier(solver="lbfgs", random_state=0).fit(X, y), X, y, ax)
    picture = ax.images[0].get_array()[..., :3]
    assert picture[20, 5].tolist() == picture[-20, 5].tolist() != picture[20, -5].tolist()
    assert len(ax.get_legend().get_texts()) == 2
    assert plot.as_png(ax).startswith(b"\x89PNG")


def test_the_diagram_carries_the_traces_numbers(ax):
    net = glassnet.Network([1, 1, 1], dtype="float64", weights=[[[0.5]], [[3]]], biases=[[1], [-1]])
    texts = {text.get_text() for text in plot.network(glassnet.trace(net, [2], 4), ax, "gradients").texts}
    assert {"2.00", "5.00", "δ 3", "δ 1", "6", "2"} <= texts


def test_idle_units_and_gradient_sizes_are_counted(ax):
    net, X, y = reference.problem([2, 10, 8, 1], 200)
    net = glassnet.Network(net.sizes, ["relu", "tanh"], seed=0)
    net.biases[0][:3], net.biases[1][:2] = -50, 50
    assert [text.get_text() for text in plot.idle_units(net, X, y, ax).texts] == ["3 of 10", "2 of 8"]
    bars = plot.gradient_sizes(net, X, y, plot.detached_axes()).patches
    expected = [np.sqrt(np.mean(part**2)) for part in net.loss_and_gradients(X, y)[1].weights]
    assert [bar.get_height() for bar in bars] == pytest.approx(expected, rel=1e-5)


def test_plots_of_a_step_need_neither_the_glass_box_nor_evaluation():
    """The import linter cannot see through the lazy names of `glassnet`."""
    script = (
        "import sys; from glassnet import Network, plot;"
        "plot.idle_units(Network([2, 3, 1]), [[1, 2]], [0], plot.detached_axes()); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert {"glassnet.plot", "glassnet.glassbox", "glassnet.evaluation"} & set(loaded.stdout.split()) == {
        "glassnet.plot"
    }
