"""One row's way through the network, a stage at a time. Every number comes from `trace`."""

from typing import Any

import glassnet
from glassnet.arrays import Array
from glassnet.glassbox import arithmetic
from glassnet.glassbox.numerals import number
from glassnet.glassbox.tracing import Trace
from glassnet.glassbox.updates import describe_step
from glassnet.playground.problems import Dataset
from glassnet.playground.run import Run
from glassnet.playground.views import gradients


def stages(run: Run) -> list[tuple[str, int]]:
    """Each stage's phase, and the column of the diagram that it works on. Column 0 holds the inputs."""
    layers = range(1, len(run.net.sizes))
    return [
        ("inputs", 0),
        *(("forward", column) for column in layers),
        ("loss", layers[-1]),
        *(("backward", column) for column in reversed(layers)),
        *(("update", column) for column in layers),
    ]


def walk(run: Run, row: int | None, stage: int) -> dict[str, Any]:
    """Work one stage for a training row, by default the one that training takes next. The run stays as it is."""
    (X, y, _, _), every = run.dataset.rows, stages(run)
    # The page may have asked before it learned that the network or the data had shrunk.
    row, stage = int(run.next_batch[0]) if row is None else min(row, len(X) - 1), min(stage, len(every) - 1)
    trace = glassnet.trace(run.net, X[row], y[row], run.optimizer, run.settings.l2)
    phase, column = every[stage]
    labels = {0: _labels("{:.3g}", X[row])}
    for done, place in every[: stage + 1]:
        if done == "forward":
            labels[place] = _labels("{:.3g}", trace.layers[place - 1].activation)
        elif done == "backward":
            labels[place] = _labels("δ {:.2g}", trace.layers[place - 1].delta)
    rule, lines = _work(trace, phase, column - 1, run.dataset)
    return {
        "row": row,
        "stage": stage,
        "rule": rule,
        "lines": lines,
        "labels": labels,
        "note": _beside_one_step(run, row, trace, column - 1) if phase == "update" else "",
        **gradients(trace),
    }


def _beside_one_step(run: Run, row: int, trace: Trace, index: int) -> str:
    """Say whether the button “One step” will make the update shown, and if not, what it will do."""
    (X, y, _, _), batch = run.dataset.rows, run.next_batch
    if run.has_diverged:
        return ""
    if list(batch) == [row]:
        return "“One step” makes exactly this update."
    if len(batch) == 1:
        return (
            f"“One step” will differ: it takes row {batch[0]} next. Empty “Training row” to follow that one."
        )
    alone = trace.layers[index]
    together = glassnet.trace(run.net, X[batch], y[batch], run.optimizer, run.settings.l2).layers[index]
    return (
        f"“One step” will differ: it averages the gradients of the next {len(batch)} rows. For W[0,0] their mean "
        f"is {number(together.weight_gradient[0, 0])}, and this row's own is "
        f"{number(alone.weight_gradient[0, 0])}. At a batch size of 1 the two agree."
    )


def _labels(form: str, values: Array) -> list[str]:
    return [form.format(value + 0.0) for value in values]


def _work(trace: Trace, phase: str, index: int, dataset: Dataset) -> tuple[str, list[str]]:
    """The rule of a stage in words, and its equations."""
    layer = trace.layers[index]
    units, is_output = range(len(layer.biases)), layer.slope is None
    if phase == "inputs":
        values = zip(dataset.inputs, trace.layers[0].inputs, strict=True)
        scaled = ", scaled to a mean of 0 and a deviation of 1" if dataset.input_units else ""
        return f"The network sees the row as these numbers{scaled}.", [
            f"{name} = {number(value)}" for name, value in values
        ]
    if phase == "forward":
        then = "" if layer.function == "identity" else f" Then it applies {layer.function}."
        return f"Each neuron adds up input × weight, and its bias, to get z.{then}", [
            arithmetic.forward_line(layer, unit) for unit in units
        ]
    if phase == "loss":
        pairs = enumerate(zip(layer.activation, trace.targets, strict=True))
        rule = "The loss L says, in one number, how far the prediction ŷ is from the target y."
        if dataset.classes:
            rule += f" ŷ is the chance given to {', '.join(dataset.classes[-dataset.outputs :])}."
        return rule, [
            *(
                f"ŷ[{unit}] = {number(predicted)},  y[{unit}] = {number(true)}"
                for unit, (predicted, true) in pairs
            ),
            arithmetic.loss_line(trace),
        ]
    if phase == "backward":
        how = (
            "ŷ - y"
            if is_output
            else "(the next layer's δs × the weights that lead to them) × the slope f′(z)"
        )
        return f"δ = dL/dz is how fast the loss changes with a neuron's z. Here it is {how}.", [
            arithmetic.backward_line(trace, index, unit) for unit in units
        ]
    sources = [*range(len(layer.weights)), None]
    rule = "In a step on this row alone, a weight's gradient is its input × its neuron's δ."
    return f"{rule} {describe_step(trace)}", [
        arithmetic.update_line(trace, layer, source, unit) for unit in units for source in sources
    ]
