"""ReLU and softmax classify a point cloud."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

import glassnet
from glassnet import checks
from glassnet.arrays import Array
from glassnet.lessons.checkup import examine
from glassnet.lessons.page import Page, Split
from glassnet.text import count

LABELS = np.array([0, 1, 2, 2, 1])
SIZES, DRAWS, BATCH_SIZE, L2, DECAY = (4, 10, 3), 1000, 200, 5e-6, 0.95
MOST_HELD_OUT = 2  # The first three points are one of each class.


def cloud(draw: np.random.RandomState) -> Array:
    return 10 * draw.randn(5, 4)


def rows(seed: int, held_out: int = 0) -> Split:
    """The sample to train on, and then the five points. It is drawn from all but the last `held_out` of them."""
    X = cloud(np.random.RandomState(seed))
    sample = np.random.RandomState(0).choice(len(LABELS) - held_out, DRAWS)
    return X[sample], LABELS[sample], X, LABELS


def start(sizes: Sequence[int], seed: int) -> dict[str, Any]:
    draw = np.random.RandomState(seed)
    cloud(draw)  # The tutorial draws the points first, from the same stream.
    return {"weights": [0.1 * draw.randn(*shape) for shape in pairwise(sizes)]}


def run(
    page: Page,
    epochs: int = 100,
    learning_rate: float = 0.1,
    seed: int = 1,
    mended: bool = False,
    fresh_samples: bool = False,
    width: int = SIZES[1],
    l2: float = L2,
    held_out: int = 0,
) -> None:
    checks.check_option("l2", l2, checks.NOT_NEGATIVE)
    checks.check_option("held_out", held_out, checks.whole(0, MOST_HELD_OUT))
    sample, sample_labels, X, _ = rows(seed, held_out)
    sizes, seen = (SIZES[0], width, SIZES[-1]), len(X) - held_out
    inputs, labels = (X[:seen], LABELS[:seen]) if fresh_samples else (sample, sample_labels)
    validation = (X[seen:], LABELS[seen:]) if held_out else (X, LABELS)

    def experiment(mended: bool) -> tuple[glassnet.Network, glassnet.History]:
        net = glassnet.Network(sizes, "relu", "cross_entropy", dtype="float64", **start(sizes, seed))
        sgd = glassnet.SGD(learning_rate, decay=DECAY, decay_every="epoch" if mended else "step")
        history = glassnet.train(
            net, inputs, labels, sgd, epochs, BATCH_SIZE, l2, validation, shuffle=False,
            draws=DRAWS if fresh_samples else None, seed=0, record_steps=True, record_accuracy=True,
        )  # fmt: skip
        return net, history

    runs = {schedule: experiment(schedule) for schedule in (False, True)}
    net, history = runs[mended]
    losses, updates = history.step_loss, len(history.step_loss)

    page.heading("ReLU and softmax classify a point cloud")
    page.say(f"""Five points in four dimensions fall into three classes. A 4-{width}-3 network gives each class a
        score, and softmax turns the scores into probabilities ŷ. The loss is -ln ŷ of the true class, plus
        {l2:g}·ΣW², and the output's δ is ŷ minus 1 for the true class and ŷ for the others. A pass is {DRAWS}
        rows drawn with replacement, in batches of {BATCH_SIZE}. The rate starts at {learning_rate:g}, and is
        multiplied by {DECAY} after every {"pass" if mended else "batch"}.""")
    shown = sorted({*range(1, min(updates, 10) + 1), *range(50, updates, 50), updates})
    by_update = list(zip(losses, history.step_accuracy, history.step_validation_accuracy, strict=True))
    accuracies = "training accuracy", "validation accuracy"
    page.table(["update", "loss before it", *accuracies], [(n, *by_update[n - 1]) for n in shown])
    by_pass = list(zip(history.accuracy, history.validation_accuracy, strict=True))
    passes = sorted({1, *range(10, epochs, 10), epochs})
    page.table(["pass", *accuracies], [(n, *by_pass[n - 1]) for n in passes])
    split = "The same five rows train and validate, so this says nothing of new points. Try --held-out 2."
    if held_out:
        split = f"The first {seen} rows train, and the rest validate."
    page.say(f"The final loss is {losses[-1]:.10g}. {split}")
    predicted = net.predict(X)
    predictions = zip(range(5), LABELS, predicted, net.predict_proba(X).max(axis=1), strict=True)
    page.table(["row", "class", "predicted", "probability"], predictions)

    page.verdict(examine(net, inputs, labels, l2), history.loss)
    if held_out:
        page.say(f"""It gets {np.sum(predicted[:seen] == LABELS[:seen])} of the {seen} points that it saw right,
            and {np.sum(predicted[seen:] == LABELS[seen:])} of {count(held_out, "held-out point")}, where its
            loss is {history.validation_loss[-1]:.3g}. The points are random, and their classes have nothing to
            do with where they lie. A network can memorise them, but on a new one it is right only by luck:
            try other seeds.""")

    page.heading("Four faults in the tutorial's procedure")
    rates = {False: learning_rate * DECAY**updates, True: learning_rate * DECAY**epochs}
    names = {False: "after every batch (tutorial)", True: "after every pass (mended)"}
    endings = [(names[key], f"{rates[key]:.2g}", runs[key][1].step_loss[-1]) for key in runs]
    page.table(["decay", "final rate", "final loss"], endings)
    helped = runs[True][1].step_loss[-1] < 0.9 * runs[False][1].step_loss[-1]
    outcome = "The mended run ends lower." if helped else "In this run, mending that gains little or nothing."
    page.say(f"""1. It decays the rate after every batch, so within 100 updates the rate all but vanishes, and
        learning stops. {outcome} {"" if mended else "Try --mended."}""")
    page.say(f"""2. It draws the same sample for every pass, so some rows count for more than others for ever.
        {"This run drew a new one each time." if fresh_samples else "Try --fresh-samples."}""")
    page.say("""3. It shifts softmax by the batch's largest score, not by each row's. A row whose scores lie
        750 below that has every eᶻ round to 0, and 0/0 is NaN. The engine shifts each row by its own largest
        score.""")
    page.say("4. It scores accuracy on the last batch only. The accuracies above are over all the rows.")

    page.results.update(losses=losses, final_loss=losses[-1], predictions=predicted.tolist())
    for name in "accuracy", "validation_accuracy", "validation_loss", "step_accuracy":
        page.results[name] = getattr(history, name)
    page.results["mended_losses"] = runs[True][1].step_loss
    if page.wants_plots:
        ax = page.axes("loss")
        for key, (_, curve) in runs.items():
            glassnet.plot.loss(curve, ax, per_step=True, name=f"decay {names[key]}")
        glassnet.plot.accuracy(history, page.axes("accuracy-per-pass"))
        ax = glassnet.plot.accuracy(history, page.axes("accuracy-per-update"), per_step=True)
        ax.set_xlim(0.5, min(updates, 20) + 0.5)
