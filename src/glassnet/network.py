"""A dense network: its layers, and one flat vector of parameters."""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.activations import ACTIVATIONS
from glassnet.engine.batches import Data, as_data
from glassnet.engine.inference import infer
from glassnet.engine.layout import Architecture
from glassnet.engine.losses import LOSSES
from glassnet.engine.objective import Objective
from glassnet.errors import GlassnetError, SettingError

ACTIVATION = checks.one_of(*ACTIVATIONS) | checks.each(checks.one_of(*ACTIVATIONS))
OUTPUT_ACTIVATIONS = {"cross_entropy": "softmax", "binary_cross_entropy": "logistic"}
OUTPUT_ACTIVATIONS |= dict.fromkeys(("poisson", "tweedie"), "exp")
OUTPUT_ACTIVATIONS |= dict.fromkeys(("squared_error", "absolute_error", "huber", "quantile"), "identity")
MOST_PARAMETERS = 2**30

_LOSS_PARAMETERS = {"huber": (1.0, checks.POSITIVE), "quantile": (0.5, checks.number(0, 1, "()"))}
_LOSS_PARAMETERS["tweedie"] = 1.5, checks.number(1, 2, "()")


class Gradients(NamedTuple):
    """One array for each layer, shaped like the network's own."""

    weights: list[Array]
    biases: list[Array]


class _Views(list[Array]):
    """Views of the flat vector. Assigning an item writes through, where a plain list would lose the link."""

    def __setitem__(self, index: Any, values: Any) -> None:
        targets, sources = (
            (self[index], list(values)) if isinstance(index, slice) else ([self[index]], [values])
        )
        sources = [checks.as_numbers(source, "A layer's parameters") for source in sources]
        wanted, given = [view.shape for view in targets], [source.shape for source in sources]
        if given != wanted:
            raise GlassnetError(f"Expected arrays of shapes {wanted}, but got {given}.")
        for view, source in zip(targets, sources, strict=True):
            view[...] = source


def design(
    sizes: Sequence[int],
    activation: str | Sequence[str],
    loss: str,
    dtype: Any,
    loss_parameter: float | None = None,
) -> Architecture:
    """Check a description of a network, and bring it to the engine's form."""
    dtype = np.dtype(dtype).name
    rules = {"sizes": checks.each(checks.whole(1)), "activation": ACTIVATION, "loss": checks.one_of(*LOSSES)}
    checks.check_settings("Network", locals(), dtype=checks.one_of("float32", "float64"), **rules)
    if len(sizes) < 2:
        raise SettingError(f"A network needs an input size and an output size, but got {list(sizes)}.")
    hidden = len(sizes) - 2
    activations = (activation,) * hidden if isinstance(activation, str) else tuple(activation)
    if len(activations) != hidden:
        raise SettingError(f"There are {hidden} hidden layers, but {len(activations)} activations.")
    if loss == "cross_entropy" and sizes[-1] == 1:
        raise SettingError(
            "cross_entropy needs one output for each class. For one output, use binary_cross_entropy."
        )
    default, rule = _LOSS_PARAMETERS.get(loss, (0.0, checks.NOT_NEGATIVE))
    checks.check_settings("Network", locals(), loss_parameter=checks.NONE | rule)
    parameter = default if loss_parameter is None else float(loss_parameter)
    architecture = Architecture(tuple(map(int, sizes)), activations, loss, dtype, parameter)
    if architecture.flat_size > MOST_PARAMETERS:
        raise SettingError(f"Layers of {list(sizes)} are past the limit of {MOST_PARAMETERS:,} parameters.")
    return architecture


class Network:
    """Dense layers over one flat vector of parameters. `train` fits it.

    Parameters
    ----------
    sizes : sequence of int
        The layers' widths, from the inputs to the outputs.
    activation : str or sequence of str, default="relu"
        One name for all hidden layers, or one for each: "relu", "tanh", "logistic", "identity",
        "leaky_relu", "silu" or "gelu".
    loss : str, default="squared_error"
        Or "cross_entropy", "binary_cross_entropy", "poisson", "tweedie", "absolute_error", "huber" or
        "quantile". It decides the output's own activation.
    seed : int, optional
        Fixes the initial weights and the shuffles. By default one is drawn.
    dtype : {"float32", "float64"}, default="float32"
        The precision of the parameters and the arithmetic.
    initial_scale : float, optional
        The deviation of normal initial weights. By default they are Glorot uniform.
    weights, biases : sequence of array-like, optional
        The initial values, one array for each layer. Biases otherwise start at 0.
    loss_parameter : float, optional
        Huber's threshold (by default 1), the quantile (0.5), or Tweedie's power (1.5).

    Attributes
    ----------
    parameters : ndarray
        The flat, padded vector of which `weights` and `biases` are views.
    architecture : Architecture
        The sizes, activations, loss and dtype.
    seed : int
        The seed given or drawn.

    Examples
    --------
    >>> from glassnet import Network
    >>> net = Network([1, 1, 1], "relu", weights=[[[0.5]], [[3]]], biases=[[1], [-1]])
    >>> net.predict([2, -4]).tolist()
    [5.0, -1.0]
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Sequence[str] = "relu",
        loss: str = "squared_error",
        seed: int | None = None,
        dtype: Any = "float32",
        *,
        initial_scale: float | None = None,
        weights: Sequence[Any] | None = None,
        biases: Sequence[Any] | None = None,
        loss_parameter: float | None = None,
    ) -> None:
        checks.check_settings(
            "Network", locals(), seed=checks.SEED, initial_scale=checks.NONE | checks.NOT_NEGATIVE
        )
        self.architecture = design(sizes, activation, loss, dtype, loss_parameter)
        self.parameters = self.architecture.new_vector()
        self.seed = secrets.randbits(32) if seed is None else int(seed)
        if weights is None:
            random = np.random.RandomState(self.seed)
            weights = [_draw_weights(random, view.shape, initial_scale) for view in self.weights]
        self.weights[:] = weights
        if biases is not None:
            self.biases[:] = biases

    @classmethod
    def blank(cls, architecture: Architecture, seed: int = 0) -> Self:
        """Make a network whose parameters are all 0.

        Parameters
        ----------
        architecture : Architecture
            Another network's `architecture`.
        seed : int, default=0
            Fixes the shuffles.

        Returns
        -------
        Network

        Examples
        --------
        >>> from glassnet import Network
        >>> Network.blank(Network([2, 1]).architecture).weights[0].tolist()
        [[0.0], [0.0]]
        """
        net = cls.__new__(cls)
        net.architecture, net.parameters, net.seed = architecture, architecture.new_vector(), seed
        return net

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An unpickled array may be unaligned, or a read-only memory map.
        vars(self).update(state, parameters=state["architecture"].new_vector())
        self.parameters[:] = state["parameters"]

    def __repr__(self) -> str:
        net = self.architecture
        activation = net.activations[0] if len(set(net.activations)) == 1 else list(net.activations)
        return (
            f"Network({list(net.sizes)}, activation={activation!r}, loss={net.loss!r}, dtype={net.dtype!r})"
        )

    @property
    def sizes(self) -> tuple[int, ...]:
        """The layers' widths, from the inputs to the outputs.

        Examples
        --------
        >>> from glassnet import Network
        >>> Network([2, 8, 1]).sizes
        (2, 8, 1)
        """
        return self.architecture.sizes

    @property
    def is_classifier(self) -> bool:
        """Whether the loss is a cross-entropy.

        Examples
        --------
        >>> from glassnet import Network
        >>> Network([2, 3], loss="cross_entropy").is_classifier
        True
        """
        return self.architecture.loss in ("cross_entropy", "binary_cross_entropy")

    @property
    def output_activation(self) -> str:
        """The output layer's activation, which the loss decides.

        Examples
        --------
        >>> from glassnet import Network
        >>> Network([2, 3], loss="cross_entropy").output_activation
        'softmax'
        """
        return OUTPUT_ACTIVATIONS[self.architecture.loss]

    @property
    def functions(self) -> tuple[str, ...]:
        """Each layer's activation, with the output's last.

        Examples
        --------
        >>> from glassnet import Network
        >>> Network([2, 8, 1], "tanh").functions
        ('tanh', 'identity')
        """
        return *self.architecture.activations, self.output_activation

    @property
    def weights(self) -> list[Array]:
        """Each layer's (inputs, units) weights, as writable views.

        Examples
        --------
        >>> from glassnet import Network
        >>> [layer.shape for layer in Network([2, 8, 1]).weights]
        [(2, 8), (8, 1)]
        """
        return _Views(self.architecture.views(self.parameters)[0])

    @weights.setter
    def weights(self, values: Sequence[Any]) -> None:
        self.weights[:] = values

    @property
    def biases(self) -> list[Array]:
        """Each layer's (units,) biases, as writable views.

        Examples
        --------
        >>> from glassnet import Network
        >>> net = Network([2, 1])
        >>> net.biases[0] += 3
        >>> net.predict([0, 0]).tolist()
        [3.0]
        """
        return _Views(self.architecture.views(self.parameters)[1])

    @biases.setter
    def biases(self, values: Sequence[Any]) -> None:
        self.biases[:] = values

    def astype(self, dtype: Any) -> "Network":
        """Copy the network in the given precision.

        Parameters
        ----------
        dtype : {"float32", "float64"}
            The precision of the copy.

        Returns
        -------
        Network

        Examples
        --------
        >>> from glassnet import Network
        >>> Network([2, 1]).astype("float64").parameters.dtype
        dtype('float64')
        """
        net = self.architecture
        copy = Network.blank(
            design(net.sizes, net.activations, net.loss, dtype, net.loss_parameter), self.seed
        )
        copy.weights, copy.biases = self.weights, self.biases
        return copy

    def neurons(self, digits: int = 6) -> str:
        """List each neuron's bias and weights.

        Parameters
        ----------
        digits : int, default=6
            The decimal places shown.

        Returns
        -------
        str
            A line for each layer and each neuron.

        Examples
        --------
        >>> from glassnet import Network
        >>> net = Network([1, 1], weights=[[[2]]], biases=[[1]])
        >>> print(net.neurons(digits=1))
        layers[0], identity
          neuron 0  bias +1.0  weights +2.0
        """
        lines = []
        for layer, (weights, biases, name) in enumerate(
            zip(self.weights, self.biases, self.functions, strict=True)
        ):
            lines.append(f"layers[{layer}], {name}")
            for unit, (incoming, bias) in enumerate(zip(weights.T, biases, strict=True)):
                listed = " ".join(f"{weight:+.{digits}f}" for weight in incoming)
                lines.append(
                    f"  neuron {unit:>{len(str(len(biases)))}}  bias {bias:+.{digits}f}  weights {listed}"
                )
        return "\n".join(lines)

    def predict(self, X: Any) -> Array:
        """Predict values or, for a classifier, class numbers.

        Parameters
        ----------
        X : array-like of shape (rows, inputs)
            A flat X is one row or, if the network has one input, one column.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
            It is flat for a single output, and for softmax.

        Examples
        --------
        >>> from glassnet import Network
        >>> net = Network([1, 1], weights=[[[2]]], biases=[[1]])
        >>> net.predict([0, 1, 2]).tolist()
        [1.0, 3.0, 5.0]
        """
        return self.decide(self.outputs(self.as_data(X)))

    def predict_proba(self, X: Any) -> Array:
        """Predict a classifier's probabilities.

        Parameters
        ----------
        X : array-like of shape (rows, inputs)
            A flat X is one row or, if the network has one input, one column.

        Returns
        -------
        ndarray of shape (rows, classes)
            With several binary outputs, the probability that each is 1.

        Examples
        --------
        >>> from glassnet import Network
        >>> Network([2, 1], loss="binary_cross_entropy").predict_proba([0, 0]).tolist()
        [[0.5, 0.5]]
        """
        if not self.is_classifier:
            raise GlassnetError(
                f"A network with the loss {self.architecture.loss!r} predicts no probabilities."
            )
        return class_probabilities(self.outputs(self.as_data(X)))

    def loss_and_gradients(
        self, X: Any, y: Any, l2: float = 0.0, sample_weight: Any = None
    ) -> tuple[float, Gradients]:
        """Compute the loss, and its gradient by backpropagation.

        Parameters
        ----------
        X : array-like of shape (rows, inputs)
            A flat X is one row or, if the network has one input, one column.
        y : array-like of shape (rows,) or (rows, outputs)
            The targets. For "cross_entropy", class numbers from 0, or rows of probabilities.
        l2 : float, default=0
            Adds l2·ΣW² to the mean loss. Biases are left out.
        sample_weight : array-like of shape (rows,), optional
            Each row's weight in the mean loss.

        Returns
        -------
        loss : float
            The mean over the rows, with the L2 term.
        gradients : Gradients
            Its `weights` and `biases` are shaped like the network's.

        Examples
        --------
        >>> from glassnet import Network
        >>> net = Network([1, 1], weights=[[[2]]], biases=[[1]])
        >>> loss, gradients = net.loss_and_gradients([3], [5])
        >>> loss, gradients.weights[0].tolist()
        (2.0, [[6.0]])
        """
        checks.check_settings("loss_and_gradients", locals(), l2=checks.NOT_NEGATIVE)
        with Objective(
            self.architecture, self.parameters, self.as_data(X, y, sample_weight), l2
        ) as objective:
            loss = objective.evaluate()
        weights, biases = self.architecture.views(objective.gradient)
        return loss, Gradients([part.copy() for part in weights], [part.copy() for part in biases])

    def outputs(self, data: Data, n_jobs: int | None = None) -> Array:
        """Compute the output layer's activations for rows that are already checked.

        Parameters
        ----------
        data : Data
            From `as_data`.
        n_jobs : int, optional
            The most threads to use.

        Returns
        -------
        ndarray of shape (rows, outputs)

        Examples
        --------
        >>> from glassnet import Network
        >>> net = Network([1, 1], weights=[[[2]]], biases=[[1]])
        >>> net.outputs(net.as_data([0, 1])).tolist()
        [[1.0], [3.0]]
        """
        return infer(self.architecture, self.parameters, data, n_jobs=n_jobs)[0]

    def decide(self, outputs: Array) -> Array:
        """Turn the output layer's activations into what `predict` returns.

        Parameters
        ----------
        outputs : ndarray of shape (rows, outputs)
            From `outputs`.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)

        Examples
        --------
        >>> import numpy as np
        >>> from glassnet import Network
        >>> Network([2, 3], loss="cross_entropy").decide(np.array([[0.1, 0.7, 0.2]])).tolist()
        [1]
        """
        if self.architecture.loss == "cross_entropy":
            return outputs.argmax(axis=1)
        answers = (outputs > 0.5).astype(np.int64) if self.is_classifier else outputs
        return answers[:, 0] if self.sizes[-1] == 1 else answers

    def as_data(self, X: Any, y: Any = None, sample_weight: Any = None) -> Data:
        """Check rows for this network, and bring them to the engine's form.

        Parameters
        ----------
        X : array-like of shape (rows, inputs)
            A flat X is one row or, if the network has one input, one column.
        y : array-like, optional
            The targets, as for `loss_and_gradients`.
        sample_weight : array-like of shape (rows,), optional
            Each row's weight in the mean loss.

        Returns
        -------
        Data
            Read-only `inputs`, `targets` and `weights`, in the network's precision.

        Examples
        --------
        >>> from glassnet import Network
        >>> Network([2, 1]).as_data([3, 4]).inputs.shape
        (1, 2)
        """
        net = self.architecture
        inputs = checks.as_numbers(X, "X", net.dtype)
        if inputs.ndim < 2:
            inputs = inputs.reshape(-1, 1) if net.sizes[0] == 1 else inputs.reshape(1, -1)
        if inputs.shape[1:] != net.sizes[:1]:
            raise GlassnetError(f"The network has {net.sizes[0]} inputs, but X has shape {np.shape(X)}.")
        if y is None:
            return as_data(net.dtype, inputs)
        if not len(inputs):
            raise GlassnetError("X has no rows.")
        weights = checks.as_row_weights(sample_weight, len(inputs))
        return as_data(
            net.dtype,
            inputs,
            self._targets(y, len(inputs)),
            None if weights is None else weights / weights.mean(),
        )

    def _targets(self, y: Any, rows: int) -> Array:
        loss, outputs = self.architecture.loss, self.sizes[-1]
        targets = checks.as_numbers(y, "y", self.architecture.dtype)
        if targets.ndim < 2 and targets.size:
            targets = targets.reshape(1, -1) if rows == 1 else targets.reshape(-1, 1)
        is_soft = loss == "cross_entropy" and targets.shape == (rows, outputs)
        columns = 1 if loss == "cross_entropy" and not is_soft else outputs
        if targets.shape != (rows, columns):
            raise GlassnetError(
                f"X has {rows} rows, so y needs shape ({rows}, {columns}), but has {np.shape(y)}."
            )
        if columns < outputs:
            wrong, wanted = ~np.isin(targets, np.arange(outputs)), f"class numbers from 0 to {outputs - 1}"
        elif self.is_classifier:
            wrong, wanted = (targets < 0) | (targets > 1), "values from 0 to 1"
        else:
            wrong, wanted = (targets < 0) & (loss in ("poisson", "tweedie")), "values that are not negative"
        if wrong.any():
            raise GlassnetError(f"With {loss}, y must hold {wanted}, but it holds {targets[wrong][0]:g}.")
        if is_soft and (is_off := abs(targets.sum(axis=1) - 1) > 1e-3).any():
            row = is_off.argmax()
            raise GlassnetError(f"Each row of y must sum to 1, but row {row} sums to {targets[row].sum():g}.")
        return targets


def class_probabilities(outputs: Array) -> Array:
    """A single logistic output stands for two classes."""
    return np.concatenate([1 - outputs, outputs], axis=1) if outputs.shape[1] == 1 else outputs


def _draw_weights(random: np.random.RandomState, shape: tuple[int, ...], scale: float | None) -> Array:
    if scale is not None:
        return scale * random.standard_normal(shape)
    bound = np.sqrt(6 / sum(shape))
    return random.uniform(-bound, bound, shape)
