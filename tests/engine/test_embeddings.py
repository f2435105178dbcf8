from dataclasses import replace

import backprop
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

from glassnet import SGD, Muon
from glassnet.engine.batches import as_data
from glassnet.engine.embeddings import count_parameters
from glassnet.engine.locating import FEATURE, locate
from glassnet.engine.objective import Objective
from glassnet.engine.plan import SEGMENT
from glassnet.engine.shuffling import Shuffler
from glassnet.model.columns import Column
from glassnet.training.descent import Descent
from glassnet.training.optimizers import OptimizerState


def plain_inputs(embedding, learned, positions, width):
    """The module's formula, in NumPy. Also which of the learned numbers reach an input."""
    increments, gains = np.split(learned.reshape(-1, 4), [len(embedding.tables)])
    inputs = np.zeros((len(positions), width + 4))
    for lookup, gain in zip(embedding.lookups, gains, strict=False):
        rows = slice(lookup["first_row"], lookup["first_row"] + lookup["rows"])
        offsets, knots = increments[rows].copy(), lookup["knots"]
        if knots:
            sums = offsets[:knots].cumsum(axis=0)
            offsets[:knots] = lookup["increment_scale"] * (sums - sums.mean(axis=0))
        table = gain * (embedding.base[rows] + offsets)
        for lane in range(4):
            inputs[:, lookup["input"] + lane] = np.interp(
                positions[:, lookup["column"]], range(len(table)), table[:, lane]
            )
    return inputs[:, :width]


@pytest.mark.parametrize(
    ("rows", "loss_name"),
    [
        (5, "squared_error"),
        (150, "squared_error"),
        (20, "cross_entropy"),
        (20, "tweedie"),
        (20, "absolute_error"),
    ],
)
def test_embedding_gradients_match_finite_differences(rows, loss_name):
    random = np.random.default_rng(0)
    raw = np.column_stack(
        [random.integers(2, size=40), random.normal(size=40).round(1), random.integers(10, size=40)]
    )
    raw[::7, 1:] = np.nan
    features = reference.features_of(
        [Column("a", "boolean"), Column("b"), Column("c", "category", tuple("abcdefghij"))], raw
    )
    positions = locate(random.choice(raw, rows) + np.array([0, 0.03, 0]), features.records, features.knots)
    embedding = features.new_embedding(random, 0.5)
    net, _, y = reference.problem([features.inputs, 9, 5, 2], rows, loss=loss_name, dtype="float32")
    y = 0.8 * y + 0.1  # Classes become soft labels.
    whole = replace(net.architecture, embedding_size=count_parameters(embedding))
    parameters, start = whole.new_vector(), len(net.parameters)
    learned = random.normal(1, 0.3, whole.embedding_size).astype(np.float32).astype(float)
    parameters[:start], parameters[start : start + len(learned)] = net.parameters, learned
    with Objective(
        whole, parameters, as_data("float32", positions, y)._replace(embedding=embedding)
    ) as objective:
        loss = objective.evaluate()

    def plain_loss(learned):
        inputs = plain_inputs(embedding, learned, positions, features.inputs)
        z = backprop.forward(net.weights, net.biases, np.tanh, inputs)[1][-1]
        return reference.LOSSES[loss_name](z, y.astype(float))[0].sum() / rows

    estimate = np.array(
        [
            (plain_loss(learned + step) - plain_loss(learned - step)) / 2e-6
            for step in 1e-6 * np.eye(len(learned))
        ]
    )
    reaches_an_input = estimate != 0
    assert loss == pytest.approx(plain_loss(learned), rel=1e-5)
    assert reaches_an_input.sum() > 100
    reference.assert_close(
        [objective.gradient[start:][: len(learned)][reaches_an_input]], [estimate[reaches_an_input]], 1e-4
    )


def trained(optimizer, hidden, batch_size, threads, sharded):
    """The last batch has fewer rows than there are shards."""
    rows = 2 * batch_size + 1
    net, data = reference.embedded_problem(7, hidden, rows)
    shape, state = net.architecture, OptimizerState.fresh(net, Shuffler.seeded(0))
    cuts = 0, shape.spans[0][-1].start, shape.layers_size, shape.flat_size
    segments = np.array([(*cuts[i : i + 2], 0, 0, 1 + i, 0) for i in range(3)], SEGMENT)
    order, settings = np.arange(rows), {"dropout": 0.1}
    with Descent(
        optimizer, state, data, order, batch_size, settings, threads, segments, sharded=sharded
    ) as descent:
        assert (descent.plan.pieces > 1) == sharded
        for decay in 1, 3:
            segments["decay"] = decay * np.arange(1, 4)
            descent.run_epoch()
    return np.concatenate([net.parameters, data.embedding.tables.ravel(), descent.losses])


# A first knot's increment has a gradient of 0, whose rounding errors a small epsilon would magnify.
@pytest.mark.parametrize("optimizer", [SGD(0.01), Muon(0.01, epsilon=1e-3)])
@pytest.mark.parametrize(("hidden", "batch_size"), [([40, 20], 1100), ([130, 100], 512), ([400, 400], 70)])
def test_shards_change_only_the_rounding_and_threads_nothing(optimizer, hidden, batch_size, monkeypatch):
    monkeypatch.setattr("glassnet.engine.trainer.thread_count", lambda n_jobs: n_jobs)
    monkeypatch.setattr("glassnet.engine.trainer._OPERATIONS_WORTH_A_THREAD", 0)
    sharded, *others = (trained(optimizer, hidden, batch_size, threads, True) for threads in (1, 2, 3))
    np.testing.assert_array_equal(others, [sharded] * 2)
    np.testing.assert_allclose(sharded, trained(optimizer, hidden, batch_size, 2, False), atol=2e-4)


FINITE = st.floats(-1e6, 1e6).map(lambda x: round(x, 3))


@given(
    knots=st.lists(FINITE, min_size=1, max_size=40, unique=True),
    values=st.lists(FINITE, min_size=1, max_size=20),
)
def test_a_number_is_placed_as_numpy_interpolates(knots, values):
    knots, values = np.sort(knots), np.array(values + knots)
    positions = locate(
        np.append(values, np.nan)[:, None], np.array([(0, 0, len(knots), 0, 0)], FEATURE), knots
    )
    np.testing.assert_allclose(
        positions[:, 0], [*np.interp(values, knots, range(len(knots))), len(knots)], atol=1e-5
    )


def test_positions_stay_inside_their_tables_whatever_the_value():
    features = np.array([(0, 0, 3, 1, 0), (0, 0, 3, 0, 0), (0, 0, 3, 0, 7.0)], FEATURE)
    positions = locate(
        np.array([[-1.0], [3], [1e308], [-1e308], [np.inf]]), features, np.array([-1e308, 0, 1e308])
    )
    assert positions.min() >= 0
    assert positions.max() <= 3
    np.testing.assert_array_equal(positions[:, 0], 3)
