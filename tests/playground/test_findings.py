"""What the page says of a run."""

import base64
from urllib.parse import parse_qsl

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glassnet
from glassnet.lessons.checkup import examine
from glassnet.playground.findings import findings
from glassnet.playground.problems import BUILT_IN
from glassnet.playground.run import Run
from glassnet.playground.tab import Tab


def faults_by_epoch(link, epochs):
    query = dict(parse_qsl(link, keep_blank_values=True))
    data = query.pop("data", "circles")
    [problem] = [problem for problem in BUILT_IN if problem.preset.data == data]
    settings = problem.preset.changed_by(query)
    run = Run(settings, problem.load(settings))
    for epoch in epochs:
        while run.epochs < epoch and not run.has_diverged:
            run.finish_epoch()
        checkup = examine(run.net, *run.dataset.rows[:2], settings.l2)
        yield {finding.title: finding.text for finding in findings(run, checkup) if finding.is_fault}


@pytest.mark.parametrize("data", ["circles", "xor", "moons", "spiral", "product", "two-layer"])
def test_a_healthy_run_is_never_faulted(data):
    assert not any(faults_by_epoch(f"data={data}", range(0, 400, 7)))


@pytest.mark.parametrize(
    ("link", "epoch", "title", "evidence"),
    [
        ("activation=logistic&layers=6-4-4-4-4-4", 0, "Vanishing gradients", "never above 0.25"),
        ("data=moons&activation=logistic&layers=8-8-8-8", 60, "Vanishing gradients", "never above 0.25"),
        ("l2=0.1", 60, "Vanishing gradients", "The L2 penalty shrinks the weights"),
        ("activation=relu&rate=3", 60, "Dead units", "4 of 4 in hidden layer 2"),
        ("optimizer=adam&rate=1", 60, "Saturated units", "4 of 4 in hidden layer 2"),
        ("data=moons&noise=0.4&test_share=0.9&layers=16-16&optimizer=adam", 300, "Overfitting", "40 training"),
        ("data=xor&noise=0.5&test_share=0.9&layers=16&optimizer=adam&rate=0.03", 300, "Overfitting", "it was down to"),
        ("data=moons&noise=0.5&layers=16-16&optimizer=adam&rate=0.003", 900, "Overfitting", "280 training rows"),
        ("data=maclaurin", 300, "Beyond the training range", "50 of 50"),
        ("data=xor&layers=", 100, "Little progress", "one weighted sum"),
        ("data=product&activation=identity", 100, "Little progress", "one weighted sum"),
        ("data=two-layer&l2=1&decay=1&rate=0.01", 60, "A heavy penalty", "The L2 term"),
    ],
)  # fmt: skip
def test_a_fault_is_named_with_its_evidence(link, epoch, title, evidence):
    [faults] = faults_by_epoch(link, [epoch])
    assert evidence in faults[title]
    assert set(faults) <= {title, "The steps overshoot"}


@pytest.mark.parametrize("link", ["rate=10", "data=spiral&rate=1", "data=xor&rate=10&batch=2"])
def test_thrashing_is_named_without_a_break(link):
    assert all("The steps overshoot" in faults for faults in faults_by_epoch(link, range(15, 200)))


@pytest.mark.parametrize(
    "link",
    ["data=product&rate=1", "data=maclaurin&rate=3", "data=product&rate=1000&activation=relu&layers=9-9-9-9"],
)
def test_a_blow_up_is_shown_step_by_step_however_it_was_reached(ask, link):
    curves = []
    for action in "step", "epoch", "run":
        ask(tab := Tab(BUILT_IN), "configure", query=dict(parse_qsl(link)))
        while (frame := ask(tab, action, stage=3)["frame"])["rewoundTo"] is None:
            assert frame["epoch"] < 3
        [(title, text, _)] = frame["findings"]
        assert title == f"Training diverged at step {frame['steps']}"
        assert "lower learning rate" in text
        assert ask(tab, action)["frame"]["steps"] == frame["steps"]
        curves.append(frame["curve"]["logs"][0])
    assert len(curves[0]) == frame["steps"] + 1
    assert curves[0][-1] > 6
    assert_array_equal(curves[1:], [curves[0]] * 2)
    assert ask(tab, "reset")["frame"]["rewoundTo"] is None


@pytest.mark.parametrize(
    "link",
    [
        "data=product&rate=1",
        "data=maclaurin&rate=0.66&order=shuffled",
        "data=product&activation=relu&rate=1000&layers=16-16-16-16-16-16",
    ],
)
def test_after_a_blow_up_the_best_weights_are_handed_over(ask, repeat, link, tmp_path):
    ask(tab := Tab(BUILT_IN), "configure", query=dict(parse_qsl(link)))
    reply = [ask(tab, action) for action in ["step"] * 9 + ["epoch"] * 20][-1]
    assert (reply["frame"]["rewoundTo"] > 0) == ("maclaurin" in link)
    (tmp_path / "model").write_bytes(base64.b64decode(ask(tab, "download")["model"]))
    net, copy = glassnet.load(tmp_path / "model"), repeat(reply["script"])
    assert reply["script"].startswith("# The run diverged")
    assert_array_equal(net.parameters, copy["net"].parameters)
    loss, _ = net.loss_and_gradients(copy["X"], copy["y"])
    assert np.log10(loss) == pytest.approx(reply["frame"]["curve"]["logs"][0].min(), abs=1e-5)
