"""ReLU and softmax classify a point cloud."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

import glassnet
from glassnet.lessons.page import Page

LABELS = np.array([0, 1, 2, 2, 1])
SIZES, DRAWS, BATCH_SIZE, L2, DECAY = (4, 10, 3), 1000, 200, 5e-6, 0.95


def cloud(draw: np.random.RandomState) -> Any:
    return 10 * draw.randn(5, 4)


def rows(seed: int) -> tuple[Any, Any, Any, Any]:
    """The sample of inputs and labels to train on, and then the five points that it is drawn from."""
    X, sample = cloud(np.random.RandomState(seed)), np.random.RandomState(0).choice(len(LABELS), DRAWS)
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
) -> None:
    sample, sample_labels, X, _ = rows(seed)
    inputs, labels = (X, LABELS) if fresh_samples else (sample, sample_labels)

    def experiment(mended: bool) -> tuple[glassnet.Network, glassnet.History]:
        net = glassnet.Network(SIZES, "relu", "cross_entropy", dtype="float64", **start(SIZES, seed))
        sgd = glassnet.SGD(learning_rate, decay=DECAY, decay_every="epoch" if mended else "step")
        history = glassnet.train(
            net, inputs, labels, sgd, epochs, BATCH_SIZE, L2, validation=(X, LABELS), shuffle=False,
            draws=DRAWS if fresh_samples else None, seed=0, record_steps=True, record_accuracy=True,
        )  # fmt: skip
        return net, history

    runs = {schedule: experiment(schedule) for schedule in (False, True)}
    net, history = runs[mended]
    losses, updates = history.step_loss, len(history.step_loss)

    page.heading("ReLU and softmax classify a point cloud")
    page.say(f"""Five points in four dimensions fall into three classes. A 4-10-3 network gives each class a
        score, and softmax turns the scores into probabilities ŷ. The loss is -ln ŷ of the true class, plus
        {L2:g}·ΣW², and the output's δ is ŷ minus 1 for the true class and ŷ for the others. A pass is {DRAWS}
        rows drawn with replacement, in batches of {BATCH_SIZE}. The rate starts at {learning_rate:g}, and is
        multiplied by {DECAY} after every {"pass" if mended else "batch"}.""")
    shown = sorted({*range(1, min(updates, 10) + 1), *range(50, updates, 50), updates})
    by_update = list(zip(losses, history.step_accuracy, history.step_validation_accuracy, strict=True))
    accuracies = "training accuracy", "validation accuracy"
    page.table(["update", "loss before it", *accuracies], [(n, *by_update[n - 1]) for n in shown])
    by_pass = list(zip(history.accuracy, history.validation_accuracy, strict=True))
    passes = sorted({1, *range(10, epochs, 10), epochs})
    page.table(["pass", *accuracies], [(n, *by_pass[n - 1]) for n in passes])
    page.say(f"""The final loss is {losses[-1]:.10g}. The same five rows train and validate, so this says
        nothing of new points.""")
    predictions = zip(range(5), LABELS, net.predict(X), net.predict_proba(X).max(axis=1), strict=True)
    page.table(["row", "class", "predicted", "probability"], predictions)

    page.heading("Four faults in the tutorial's procedure")
    rates = {False: learning_rate * DECAY**updates, True: learning_rate * DECAY**epochs}
    names = {False: "after every batch (tutorial)", True: "after every pass (mended)"}
    endings = [(names[key], f"{rates[key]:.2g}", runs[key][1].step_loss[-1]) for key in runs]
    page.table(["decay", "final rate", "final loss"], endings)
    page.say("""1. It decays the rate after every batch, so the rate soon all but vanishes, and learning
        stops. Try --mended.""")
    page.say("""2. It draws the same sample for every pass, so some rows count for more than others for ever.
        Try --fresh-samples.""")
    page.say("""3. It shifts softmax by the batch's largest score, not by each row's. A row whose scores lie
        750 below that has every eᶻ round to 0, and 0/0 is NaN. The engine shifts each row by its own largest
        score.""")
    page.say("4. It scores accuracy on the last batch only. The accuracies above are over all the rows.")

    page.results.update(losses=losses, final_loss=losses[-1], predictions=net.predict(X).tolist())
    for name in "accuracy", "validation_accuracy", "step_accuracy":
        page.results[name] = getattr(history, name)
    page.results["mended_losses"] = runs[True][1].step_loss
    if page.wants_plots:
        ax = page.axes("loss")
        for key, (_, curve) in runs.items():
            glassnet.plot.loss(curve, ax, per_step=True, name=f"decay {names[key]}")
        glassnet.plot.accuracy(history, page.axes("accuracy-per-pass"))
        ax = glassnet.plot.accuracy(history, page.axes("accuracy-per-update"), per_step=True)
        ax.set_xlim(0.5, min(updates, 20) + 0.5)
