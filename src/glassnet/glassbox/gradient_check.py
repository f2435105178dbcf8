"""`check_gradients`: backpropagation against the definition of a derivative."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import as_data
from glassnet.errors import GlassnetError
from glassnet.network import Network
from glassnet.network.losses import LossFunction
from glassnet.training.subject import Subject, as_subject

_STEP = 1e-6
_ENTRIES_CHECKED = 400  # In each array.
_NUDGE = 0.1, 0.3  # The least and the most, for a bias. For a weight, as a share of the layer's usual size.


@dataclass(frozen=True)
class Finding:
    """The worst entry of one layer's weights or biases.

    Attributes
    ----------
    layer : int
        Counted from 0.
    part : {"weights", "biases"}
        Which of the layer's arrays.
    entry : tuple of int
        The index in that array.
    gradient, estimate : float
        The gradient claimed, and the central difference.
    error : float
        Their relative difference.
    passed : bool
        Whether they agree.
    checked : int
        How many of the array's entries were compared.

    Examples
    --------
    >>> from glassnet import Network, check_gradients
    >>> def wrong(weights, biases, X, y):
    ...     return [[[5.0]]], [[2.0]]
    >>> check = check_gradients(Network([1, 1], weights=[[[3]]]), [2], [4], wrong)
    >>> check.findings[0].gradient, round(check.findings[0].estimate, 4)
    (5.0, 4.0)
    """

    layer: int
    part: str
    entry: tuple[int, ...]
    gradient: float
    estimate: float
    error: float
    passed: bool
    checked: int

    @property
    def name(self) -> str:
        """The entry, as one would index it in a Network.

        Examples
        --------
        >>> from glassnet import Network, check_gradients
        >>> check = check_gradients(Network([2, 3, 1], "tanh", seed=0), [[0.5, -1.0]], [1.0])
        >>> check.findings[1].name
        'biases[1][0]'
        """
        return f"{self.part}[{self.layer}][{', '.join(map(str, self.entry))}]"


@dataclass(frozen=True, repr=False)
class GradientCheck:
    """The result of `check_gradients`. It is true if the check passed, and prints as a table.

    Attributes
    ----------
    findings : list of Finding
        For each layer's weights and biases, from the output layer back, as errors spread.
    has_signal : bool
        Whether any true gradient differs from 0. Otherwise the check proves nothing.
    is_nudged : bool
        Whether the findings are from a point near the network's own, where no weight or bias is 0.

    Examples
    --------
    >>> from glassnet import Network, check_gradients
    >>> check = check_gradients(Network([2, 3, 1], "tanh", seed=0), [[0.5, -1.0]], [1.0])
    >>> bool(check), len(check.findings)
    (True, 4)
    """

    findings: list[Finding]
    has_signal: bool
    is_nudged: bool = False

    @property
    def first_failure(self) -> Finding | None:
        """The failed finding nearest the output, or None.

        Examples
        --------
        >>> from glassnet import Network, check_gradients
        >>> def wrong(weights, biases, X, y):
        ...     return [[[5.0]]], [[2.0]]
        >>> check = check_gradients(Network([1, 1], weights=[[[3]]]), [2], [4], wrong)
        >>> check.first_failure.name
        'weights[0][0, 0]'
        """
        return next((finding for finding in self.findings if not finding.passed), None)

    @property
    def passed(self) -> bool:
        """Whether every gradient agrees, and not all are 0.

        Examples
        --------
        >>> from glassnet import Network, check_gradients
        >>> check = check_gradients(Network([2, 3, 1], "tanh", seed=0), [[0.5, -1.0]], [1.0])
        >>> check.passed
        True
        """
        return self.has_signal and self.first_failure is None

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [f"{'worst entry':<22}{'gradient':>14}{'finite diff.':>14}{'rel. error':>12}{'checked':>9}"]
        lines += [
            f"{f.name:<22}{f.gradient:>14.6g}{f.estimate:>14.6g}{f.error:>12.1e}{f.checked:>9}  "
            f"{'ok' if f.passed else 'WRONG'}"
            for f in self.findings
        ]
        if wrong := self.first_failure:
            verdict = (
                f"Going backward, the first error is in layer {wrong.layer} (counting from 0): "
                f"the gradient of {wrong.name} is {wrong.gradient:.6g}, and should be {wrong.estimate:.6g}."
            )
        elif self.has_signal:
            verdict = "The gradients agree."
        else:
            verdict = "Every gradient is 0 here, which proves nothing. Try other rows."
        if self.is_nudged:
            lines.append(
                "These are for nudged weights and biases, since special values such as 0 can hide a mistake."
            )
        return "\n".join([*lines, verdict])


def check_gradients(
    model: Any,
    X: Any,
    y: Any,
    gradients: Callable[..., Any] | None = None,
    l2: float | None = None,
    tolerance: float = 1e-5,
    member: int = 0,
    *,
    loss: LossFunction | None = None,
    mask_nan: bool = False,
    freeze: Sequence[int] | None = None,
) -> GradientCheck:
    """Compare gradients with central differences, on a float64 copy of the network.

    They must agree at the network's own parameters, and at a point nearby: a new network's biases are all 0, which
    would hide code that forgets them. In a large array, the entries checked are a sample, and those that differ
    most from the engine's.

    Parameters
    ----------
    model : Network or fitted estimator
        For an estimator, the network behind it is used, on the scaled or embedded values that it takes.
    X, y : array-like
        A few rows and their targets.
    gradients : callable, optional
        Your own `gradients(weights, biases, X, y)`, to check instead of the engine's. It returns (weight
        gradients, bias gradients), two lists like its arguments; a loss before them is ignored.
    l2 : float, optional
        Adds l2·ΣW² to the mean loss. By default an estimator's own penalty, and 0 for a Network.
    tolerance : float, default=1e-5
        The relative error allowed, beyond that of the finite difference itself.
    member : int, default=0
        Which network of an ensemble.
    loss, mask_nan, freeze : optional
        As for `train`, with a Network. Your loss's gradient is checked against its losses. Frozen layers are skipped.

    Returns
    -------
    GradientCheck

    Examples
    --------
    >>> from glassnet import Network, check_gradients
    >>> check = check_gradients(Network([2, 3, 1], "tanh", seed=0), [[0.5, -1.0]], [1.0])
    >>> check.passed
    True
    """
    subject = as_subject(model, X, y, member, l2, loss, mask_nan, freeze)
    given = y if model is subject.network else subject.data.targets
    subject = replace(
        subject, network=subject.network.astype("float64"), data=as_data("float64", *subject.data[:3])
    )
    here = _compare(subject, gradients, given, tolerance)
    if here.first_failure:
        return here
    _nudge(subject.network)
    nearby = replace(_compare(subject, gradients, given, tolerance), is_nudged=True)
    return here if here.has_signal and not nearby.first_failure else nearby


def _nudge(net: Network) -> None:
    random = np.random.default_rng(0)
    for weights, biases in zip(net.weights, net.biases, strict=True):
        usual = np.sqrt(np.mean(weights**2)) or len(weights) ** -0.5
        for part, size in (weights, usual), (biases, 1.0):
            part += size * random.choice([-1, 1], part.shape) * random.uniform(*_NUDGE, part.shape)


def _compare(
    subject: Subject, gradients: Callable[..., Any] | None, y: Any, tolerance: float
) -> GradientCheck:
    net, problem = subject.network, subject.problem
    _, objective = problem.backpropagate(net.architecture, net.parameters, subject.l2)
    ours = claimed = net.architecture.views(objective.gradient)
    if gradients:
        copies = [[np.array(part) for part in parts] for parts in (net.weights, net.biases)]
        claimed = _as_gradients(gradients(*copies, np.array(problem.data.inputs), np.array(y)), ours)

    def loss_after(view: Array, entry: tuple[int, ...], step: float, penalty: float) -> float:
        original = view[entry]
        view[entry] = value = original + step
        loss = problem.measure(net.architecture, net.parameters)[1] + penalty * (value**2 - original**2)
        view[entry] = original
        return loss

    findings, signal, at = [], 0.0, problem.measure(net.architecture, net.parameters)[1]
    rounding = 4 * np.finfo(float).eps * (abs(at) + (net.is_classifier or bool(problem.own)))
    for layer in sorted(set(range(len(net.weights))) - set(subject.frozen), reverse=True):
        for side, (part, penalty) in enumerate([("weights", subject.l2), ("biases", 0.0)]):
            view, theirs = getattr(net, part)[layer], claimed[side][layer]
            entries = _entries_to_check(theirs, ours[side][layer])
            steps = np.array([_STEP * max(1.0, abs(view[entry])) for entry in entries])
            moves = list(zip(entries, steps, strict=True))
            below = np.array([loss_after(view, entry, -step, penalty) for entry, step in moves])
            above = np.array([loss_after(view, entry, step, penalty) for entry, step in moves])
            estimates, values = (above - below) / (2 * steps), np.array([theirs[entry] for entry in entries])
            # Rounding blurs an estimate. So does a ReLU's kink, by the difference of its two slopes.
            uncertainty = (np.abs(above - 2 * at + below) + rounding) / steps
            size = np.maximum(np.abs(estimates), 1e-3 * np.abs(estimates).max() + np.finfo(float).tiny)
            gaps = np.nan_to_num(np.abs(values - estimates), nan=np.inf, posinf=np.inf)
            with np.errstate(over="ignore"):
                worst = int(np.argmax((gaps - uncertainty) / size))
            passed = bool(gaps[worst] <= tolerance * size[worst] + uncertainty[worst])
            value, estimate = float(values[worst]), float(estimates[worst])
            error = float(gaps[worst]) / max(float(size[worst]), abs(value))
            entry = entries[worst]
            findings.append(Finding(layer, part, entry, value, estimate, error, passed, len(entries)))
            signal = max(signal, (np.abs(estimates) - uncertainty).max())
    return GradientCheck(findings, bool(signal > 0))


def _entries_to_check(theirs: Array, ours: Array) -> list[tuple[int, ...]]:
    flat = np.arange(ours.size)
    if ours.size > _ENTRIES_CHECKED:
        suspects = np.argsort(np.abs(theirs - ours), axis=None)[-_ENTRIES_CHECKED // 4 :]
        sample = np.random.default_rng(0).choice(flat, _ENTRIES_CHECKED - len(suspects), replace=False)
        flat = np.union1d(suspects, sample)
    return [tuple(map(int, np.unravel_index(index, ours.shape))) for index in flat]


def _as_gradients(result: Any, like: tuple[list[Array], list[Array]]) -> tuple[list[Array], list[Array]]:
    try:
        *_, weights, biases = result[1] if len(result) == 2 and np.isscalar(result[0]) else result
        weights = [np.asarray(part, float) for part in weights]
        biases = [np.asarray(part, float).ravel() for part in biases]
    except (TypeError, ValueError):
        raise GlassnetError(
            "The function must return two lists: the weights' gradients, and the biases'."
        ) from None
    for name, given, wanted in zip(("weight", "bias"), (weights, biases), like, strict=True):
        if (shapes := [part.shape for part in given]) != (right := [part.shape for part in wanted]):
            raise GlassnetError(f"The {name} gradients have shapes {shapes}, but need the shapes {right}.")
    return weights, biases
