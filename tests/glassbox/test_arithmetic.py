"""Every printed formula is evaluated, as a reader with a calculator would."""

import math
import re

import numpy as np
import pytest
import reference
from scipy.special import expit

from glassnet import SGD, Adam, MLPRegressor, Muon, Network, trace, train
from glassnet.engine.activations import OUTPUT_ACTIVATIONS
from glassnet.glassbox.arithmetic import work_through

NAMES = {name: pair[0] for name, pair in reference.ACTIVATIONS.items()}
NAMES |= {"ln": math.log, "exp": math.exp, "cos": math.cos, "sqrt": math.sqrt, "abs": abs, "sign": np.sign}
NAMES |= {"logistic": expit, "two": 2, "three": 3}
NUMBER = re.compile(r"\d+\.?\d*(?:e[-+]\d+)?")


def evaluate(side):
    """The value of a side that is all numbers, and how far their rounding can move it. Otherwise None."""
    for printed, python in {"×": "*", "²": "**two", "³": "**three", "^": "**"}.items():
        side = side.replace(printed, python)
    side = re.sub(r" from \d+ more|, as .*", "", side)
    if (
        not NUMBER.search(side)
        or not set(re.findall(r"[^\W\d]+", NUMBER.sub("0", side))) <= set(NAMES)
        or "[" in side
    ):
        return None
    value, blur = eval(side, NAMES), 0.0
    for match in NUMBER.finditer(side):
        if float(match[0]):
            digits = max(len(match[0].split("e")[0].replace(".", "").lstrip("0")), 4)
            step = 0.5 * 10.0 ** (math.floor(math.log10(float(match[0]))) + 1 - digits)
            blur += 100 * abs(
                eval(f"{side[: match.start()]}{float(match[0]) - step / 100}{side[match.end() :]}", NAMES)
                - value
            )
    return value, blur


def checked_equations(traced):
    """The names of the equations that have two sides in numbers. Those must agree."""
    names = []
    for equation in re.split(r"\n|,  ", work_through(traced)):
        name, *sides = re.split(" = | ← ", equation.strip())
        *workings, result = [None, *filter(None, map(evaluate, sides))]
        for value, blur in workings[1:]:
            assert abs(value - result[0]) <= 1.1 * (blur + result[1]) + 1e-9, equation
            names.append(name)
    return set(names)


@pytest.mark.parametrize(("rows", "outputs", "l2"), [(1, 1, 0), (1, 3, 0.1), (20, 2, 0.1)])
@pytest.mark.parametrize("loss", list(reference.LOSSES))
def test_every_loss_can_be_checked_by_hand(loss, rows, outputs, l2):
    for seed in range(4):
        net, X, y = reference.problem([2, 3, outputs], rows, "tanh", loss, seed=seed)
        y = 0.8 * y + 0.2 / y.shape[1] if seed == 3 else y
        names = checked_equations(trace(net, X, y, l2=l2))
        assert {"L", "δ[0]", "z[0]", "a[0]", "dL/dW[0,0]", "W[0,0]", "b[0]"} <= names
        assert any(name.endswith("row's loss") for name in names) == bool(l2)


@pytest.mark.parametrize("target", [0, 1])
@pytest.mark.parametrize("z", [-900, -12, -8, 0.3, 8, 12, 900])
@pytest.mark.parametrize(("loss", "weights"), [("binary_cross_entropy", [1]), ("cross_entropy", [0, 1])])
def test_a_sure_classifier_can_be_checked_by_hand(loss, weights, z, target):
    net = Network([1, len(weights)], loss=loss, weights=[[weights]], dtype="float64")
    assert "L" in checked_equations(trace(net, [z], target))


@pytest.mark.parametrize("output", OUTPUT_ACTIVATIONS)
def test_every_slope_can_be_checked_by_hand(output):
    hidden = output if output in reference.ACTIVATIONS else "tanh"
    net = Network([14, 5, 2], hidden, seed=0, dtype="float64", output_activation=output)
    names = checked_equations(trace(net, np.linspace(-3, 2, 14), [0.2, 0.9]))
    assert ("f′(z)" in names) == (output not in ("identity", "relu", "leaky_relu"))
    assert ("dL/dŷ[0]" in names) == (output != "identity")


@pytest.mark.parametrize(
    ("optimizer", "moments"),
    [
        (Adam(0.1, epsilon=0.05), {"m", "v", "step"}),
        (Adam(0.1, 0.8, 0.9, 0.05, correct_epsilon=False, decay=0.5), {"m", "v", "step"}),
        (Muon(0.1), {"m", "v", "step"}),
        (SGD(0.1, 0.9), {"v"}),
        (SGD(0.1, 0.9, nesterov=True), {"v", "step"}),
    ],
)
def test_an_optimisers_moments_lead_to_the_step_that_it_takes(optimizer, moments):
    net, X, y = reference.problem([2, 3, 1], 6)
    train(net, X, y, optimizer, 3)
    traced = trace(net, X[0], y[0], optimizer)
    assert checked_equations(traced) & {"m", "v", "step"} == moments
    *_, last_moment, update = work_through(traced).splitlines()
    assert float(last_moment.split(" = ")[-1]) == pytest.approx(traced.layers[-1].bias_update[0], rel=1e-3)
    assert "b[0] ←" in update


def test_the_moments_take_the_clipped_gradient():
    mlp = MLPRegressor(hidden_layer_sizes=3, clip_norm=0.01, random_state=0).partial_fit(
        [[1.0], [2.0]], [5, 9]
    )
    traced = trace(mlp, [1.0], 5.0)
    assert {"m", "v", "step"} <= checked_equations(traced)
    assert "Clipping" in work_through(traced)


def test_a_masked_target_adds_nothing():
    traced = trace(Network([1, 2], weights=[[[2, 3]]]), [1], [np.nan, 1], mask_nan=True)
    assert "L" in checked_equations(traced)
    assert (traced.loss, traced.layers[0].delta.tolist()) == (2, [0, 2])


def test_a_small_network_shows_every_term():
    text = work_through(trace(Network([2, 6, 4, 1], "tanh", seed=0), [0.5, -1], 1))
    assert "more" not in text
    assert text.count("←") == 18 + 28 + 5


def test_a_wrong_sign_would_be_caught(monkeypatch):
    from glassnet.glassbox import arithmetic, formulas

    wrong = formulas.LossFormula("-y·ln(ŷ) + (1 - y)·ln(1 - ŷ)", "ŷ - y")
    monkeypatch.setattr(arithmetic, "loss_formula", lambda *_: wrong)
    with pytest.raises(AssertionError, match="ln"):
        checked_equations(trace(Network([1, 1], loss="binary_cross_entropy", seed=0), [1], 0))
