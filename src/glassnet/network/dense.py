"""A dense network: its layers, and one flat vector of parameters."""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.batches import Data, as_data
from glassnet.engine.inference import infer
from glassnet.engine.jacobians import differentiate_sum
from glassnet.engine.layout import Architecture
from glassnet.errors import GlassnetError
from glassnet.network.listing import list_neurons
from glassnet.network.losses import LossFunction, Problem
from glassnet.network.rows import checked_inputs, checked_rows
from glassnet.network.settings import design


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


class Network:
    """Dense layers over one flat vector of parameters. `train` fits it.

    Parameters
    ----------
    sizes : sequence of int
        The layers' widths, from the inputs to the outputs.
    activation : str or sequence of str, default="relu"
        One name for all hidden layers, or one for each: "relu", "tanh", "logistic", "identity",
        "leaky_relu", "silu", "gelu", "sin" or "softplus". "sigmoid" means "logistic".
    loss : str, default="squared_error"
        Or "cross_entropy", "binary_cross_entropy", "poisson", "tweedie", "absolute_error", "huber" or
        "quantile". "mse" means "squared_error", which is half the square, summed over the outputs.
    seed : int, optional
        Fixes the initial weights and the shuffles. By default one is drawn.
    dtype : {"float32", "float64"}, default="float32"
        The precision of the parameters and of training. Values are predicted in float64 unless X is float32 too.
    initial_scale : float, optional
        The deviation of normal initial weights. By default they are Glorot uniform.
    weights, biases : sequence of array-like, optional
        The initial values, one array for each layer. Biases otherwise start at 0.
    loss_parameter : float, optional
        Huber's threshold (by default 1), the quantile (0.5), or Tweedie's power (1.5).
    output_activation : str, optional
        Any hidden activation, "exp" or "softmax". By default the loss decides. The cross-entropies, "poisson"
        and "tweedie" allow only their own.

    Attributes
    ----------
    parameters : ndarray
        The flat, padded vector of which `weights` and `biases` are views.
    architecture : Architecture
        The sizes, activations, loss and dtype.
    seed : int
        The seed given or drawn.
    steps : int
        How many steps `train` has taken with it. They decide the draws of the next.

    Examples
    --------
    >>> from glassnet import Network
    >>> net = Network([1, 1, 1], "relu", weights=[[[0.5]], [[3]]], biases=[[1], [-1]])
    >>> net.predict([2, -4]).tolist()
    [5.0, -1.0]
    """

    steps = 0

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
        output_activation: str | None = None,
    ) -> None:
        checks.check_settings(
            "Network", locals(), seed=checks.SEED, initial_scale=checks.NONE | checks.NOT_NEGATIVE
        )
        self.architecture = design(sizes, activation, loss, dtype, loss_parameter, output_activation)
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
        last = f", output_activation={net.output_activation!r}" if net.output_activation else ""
        return f"Network({list(net.sizes)}, activation={activation!r}, loss={net.loss!r}, dtype={net.dtype!r}{last})"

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
        """The output layer's activation: the one chosen, or else that of the loss.

        Examples
        --------
        >>> from glassnet import Network
        >>> Network([2, 3], loss="cross_entropy").output_activation
        'softmax'
        """
        return self.architecture.last_function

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
            design(net.sizes, net.activations, net.loss, dtype, net.loss_parameter, net.output_activation),
            self.seed,
        )
        copy.weights, copy.biases, copy.steps = self.weights, self.biases, self.steps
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
            A line for each layer and each neuron. A notebook shows the start of a long list; `print` shows all.

        Examples
        --------
        >>> from glassnet import Network
        >>> net = Network([1, 1], weights=[[[2]]], biases=[[1]])
        >>> print(net.neurons(digits=1))
        layers[0], identity
          neuron 0  bias +1.0  weights +2.0
        """
        return list_neurons(self.weights, self.biases, self.functions, digits)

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
        return self.decide(self.outputs(self._to_predict(X)))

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

    def jacobian(self, X: Any) -> Array:
        """Differentiate each output with respect to each input, exactly, by backpropagation.

        Parameters
        ----------
        X : array-like of shape (rows, inputs)
            A flat X is one row or, if the network has one input, one column.

        Returns
        -------
        ndarray of shape (rows, outputs, inputs)
            The outputs are those after the output activation: for a classifier, its probabilities.

        Examples
        --------
        >>> from glassnet import Network
        >>> net = Network([2, 1, 1], "relu", weights=[[[2], [-1]], [[3]]])
        >>> net.jacobian([[1, 0], [0, 1]]).tolist()
        [[[6.0, -3.0]], [[0.0, 0.0]]]
        """
        data = self._to_predict(X)
        return differentiate_sum(
            [(*self.architecture.in_precision(data.inputs.dtype, self.parameters), data)]
        )[1]

    def loss_and_gradients(
        self,
        X: Any,
        y: Any,
        l2: float = 0.0,
        sample_weight: Any = None,
        *,
        loss: LossFunction | None = None,
        mask_nan: bool = False,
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
        loss, mask_nan : optional
            Your own loss, and whether to skip NaN targets, as for `train`.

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
        problem = Problem.checked(
            "loss_and_gradients", self.architecture, X, y, sample_weight, loss, mask_nan
        )
        value, objective = problem.backpropagate(self.architecture, self.parameters, l2)
        weights, biases = self.architecture.views(objective.gradient)
        return value, Gradients([part.copy() for part in weights], [part.copy() for part in biases])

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
        if y is None:
            return as_data(net.dtype, checked_inputs(net, X, net.dtype))
        return checked_rows(net, X, y, sample_weight)

    def _to_predict(self, X: Any) -> Data:
        dtype = precision_for(self, X)
        return as_data(dtype, checked_inputs(self.architecture, X, dtype))


def precision_for(network: Network, X: Any) -> str:
    """The dtype in which to predict from X. Float32 would hide the tiny steps that optimisers take to find slopes."""
    is_single = getattr(X, "dtype", None) == np.float32
    return network.architecture.dtype if is_single or network.is_classifier else "float64"


def class_probabilities(outputs: Array) -> Array:
    """A single logistic output stands for two classes."""
    return np.concatenate([1 - outputs, outputs], axis=1) if outputs.shape[1] == 1 else outputs


def _draw_weights(random: np.random.RandomState, shape: tuple[int, ...], scale: float | None) -> Array:
    if scale is not None:
        return scale * random.standard_normal(shape)
    bound = np.sqrt(6 / sum(shape))
    return random.uniform(-bound, bound, shape)
