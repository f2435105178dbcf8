"""The numbers behind the pictures: what stays the same throughout a run, and what each frame shows."""

from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import Data
from glassnet.engine.inference import infer
from glassnet.lessons.checkup import examine
from glassnet.metrics import accuracy
from glassnet.model.operations import Rescale
from glassnet.network import class_probabilities
from glassnet.playground.findings import findings
from glassnet.playground.run import Run
from glassnet.playground.time_axis import time_axis
from glassnet.training.step import Step

_FIT_STEPS, _NEURON_STEPS = 72, 24  # Points along each axis.
_NEURON_ROWS, _INPUTS_DRAWN = 48, 16
_MARGIN = 0.06


class Views:
    """A problem is drawn as a "curve" over one input, a "plane" of two, or else by its "rows"."""

    def __init__(self, run: Run) -> None:
        self._run, self._dataset = run, run.dataset
        X, y, X_test, y_test = run.dataset.rows
        self._X, self._y = np.concatenate([X, X_test]), np.concatenate([y, y_test])
        axes = 1 if run.dataset.from_x else X.shape[1]
        if axes == 2 or (axes == 1 and len(run.dataset.classes) <= 2):
            self._kind, self._spans = ("curve", "plane")[axes - 1], _spans(self._X[:, :axes])
            fit_inputs, self._neuron_inputs = self._grid(_FIT_STEPS), self._grid(_NEURON_STEPS)
        else:
            self._kind, self._spans = "rows", _spans(self._X[:, :0])
            evenly = np.linspace(0, len(X) - 1, _NEURON_ROWS).astype(int)
            fit_inputs, self._neuron_inputs = self._X, X[np.argsort(y, kind="stable")[evenly]]
        self._rows, self._fit_rows = run.net.as_data(self._X), run.net.as_data(fit_inputs)

    def scene(self) -> dict[str, Any]:
        """The training rows come first, and then the test rows."""
        dataset = self._dataset
        targets = _in_units(self._y[:, None], dataset.target_units)
        rows = np.column_stack([self._X, self._y])
        _, firsts, copy_of = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        spans = _in_units(self._spans, dataset.input_units).T.tolist()
        return {
            "kind": self._kind,
            "sizes": self._run.net.sizes,
            "inputs": dataset.inputs[:_INPUTS_DRAWN],
            "target": dataset.target,
            "classes": dataset.classes,
            "trainingRows": len(dataset.rows[0]),
            "stepsPerEpoch": self._run.steps_per_epoch,
            "firstCopies": firsts[copy_of.ravel()].tolist(),
            "axes": [self._axis(index, span) for index, span in enumerate(spans)],
            "targetSpan": _spans(targets).ravel().tolist(),
            # In full: float32 rounds a date's seconds to two minutes.
            "positions": _in_units(self._X[:, : len(spans)], dataset.input_units).T.tolist(),
            "targets": targets,
        }

    def frame(self) -> dict[str, Any]:
        run, net = self._run, self._run.net
        X, y, _, _ = self._dataset.rows
        checkup, curve = examine(net, X, y, run.settings.l2), np.array(run.curve.points)
        return {
            "epoch": run.epochs,
            "steps": run.steps,
            "losses": run.curve.points[-1][1:],
            "curve": {"steps": curve[:, 0], "logs": list(np.log10(curve[:, 1:].T + 1e-16))},
            "epochLoss": run.epoch_losses[-1] if run.epochs else None,
            "stepLoss": run.step_loss,
            "findings": findings(run, checkup),
            "rewoundTo": run.best.steps if run.has_diverged else None,
            "accuracies": np.array(self._accuracies() if net.is_classifier else []),
            "weights": net.weights,
            "biases": net.biases,
            **gradients(checkup.step),
            "gradientSizes": checkup.gradient_sizes,
            "idle": checkup.idle,
            "neurons": self._neurons(),
            "fit": self._fit(),
        }

    def _axis(self, index: int, span: list[float]) -> dict[str, Any]:
        column = self._dataset.columns[index] if self._dataset.columns else None
        if column and column.kind in ("date", "time"):
            return time_axis(column, span)
        return {"title": self._dataset.inputs[index], "span": span}

    def _grid(self, steps: int) -> Array:
        """The centres of equal cells. On a plane they are in a picture's order, from the top left."""
        shares = (np.arange(steps) + 0.5) / steps
        across, *up = (low + shares * (high - low) for low, high in self._spans.T)
        if up:
            return np.stack(np.meshgrid(across, up[0][::-1]), axis=-1).reshape(-1, 2)
        return self._dataset.from_x(across) if self._dataset.from_x else across[:, None]

    def _activations(self, rows: Data, layer: int = -1) -> Array:
        """On one thread, as the browser needs the other cores."""
        return infer(self._run.net.architecture, self._run.net.parameters, rows, layer=layer, n_jobs=1)[0]

    def _accuracies(self) -> list[float]:
        _, y, _, y_test = self._dataset.rows
        decided = self._run.net.decide(self._activations(self._rows))
        return [accuracy(decided[: len(y)], y), accuracy(decided[len(y) :], y_test)]

    def _fit(self) -> dict[str, Array]:
        outputs = self._activations(self._fit_rows)
        if not self._run.net.is_classifier:
            return {"values": _in_units(outputs, self._dataset.target_units)}
        chances = class_probabilities(outputs)
        return {"values": chances[:, -1], "classes": chances.argmax(axis=1), "chances": chances.max(axis=1)}

    def _neurons(self) -> list[list[Array]]:
        """For the inputs and then each layer, every unit's activations."""
        net, inputs = self._run.net, self._neuron_inputs
        rows = net.as_data(inputs)
        layers = (self._activations(rows, layer) for layer in range(1, len(net.sizes)))
        return [list(values.T) for values in (inputs[:, :_INPUTS_DRAWN], *layers)]


def gradients(step: Step) -> dict[str, list[Array]]:
    return {
        "gradients": [layer.weight_gradient for layer in step.layers],
        "biasGradients": [layer.bias_gradient for layer in step.layers],
    }


def _spans(columns: Array) -> Array:
    """The (2, columns) low and high ends of axes that show every value."""
    low, high = columns.min(axis=0), columns.max(axis=0)
    margin = np.where(high > low, _MARGIN * (high - low), 1.0)
    return np.array([low - margin, high + margin])


def _in_units(columns: Array, units: Rescale | None) -> Array:
    return units.apply(columns) if units and columns.size else columns
