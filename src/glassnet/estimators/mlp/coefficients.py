"""`coefs_` and `intercepts_`: plain arrays from raw inputs to raw outputs, which users may edit or replace."""

import dataclasses
from functools import cached_property
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.checks import as_numbers
from glassnet.engine.layout import Architecture
from glassnet.estimators.base import Estimator
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Dense, Rescale, Standardise
from glassnet.network import Network

Layers = tuple[list[Array], list[Array]]


class Coefficients(Estimator):
    """The arrays are made when first read. From then on, each use of the model first looks for changes to them.

    Predictions go through the scaler and the network apart, because folded float32 weights lose digits.
    """

    _as_last_seen: Layers

    @cached_property
    def coefs_(self) -> list[Array]:
        """Each layer's (inputs, units) weights, for unscaled data. Edits take effect.

        Examples
        --------
        >>> from glassnet import MLPRegressor
        >>> mlp = MLPRegressor(hidden_layer_sizes=8, solver="lbfgs", random_state=0).fit([[0], [1]], [1, 3])
        >>> [weights.shape for weights in mlp.coefs_]
        [(1, 8), (8, 1)]
        """
        return _copies(self._last_seen()[0])

    @cached_property
    def intercepts_(self) -> list[Array]:
        """Each layer's biases, for unscaled data. Edits take effect.

        Examples
        --------
        >>> from glassnet import MLPRegressor
        >>> mlp = MLPRegressor(hidden_layer_sizes=8, solver="lbfgs", random_state=0).fit([[0], [1]], [1, 3])
        >>> mlp.intercepts_[-1] += 10
        >>> mlp.predict([[1]]).round(1).tolist()
        [13.0]
        """
        return _copies(self._last_seen()[1])

    @property
    def _network(self) -> Network:
        return self._model.find(Dense).network

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model") or {"coefs_", "intercepts_"} <= self.__dict__.keys()

    def _fitted(self) -> FittedModel:
        self._adopt_coefficients()
        return super()._fitted()

    def _architecture(self, sizes: tuple[int, ...], dtype: str) -> Architecture:
        raise NotImplementedError

    def _start_from(self, network: Network) -> None:
        """Become a model of this network alone, with no scaling."""
        raise NotImplementedError

    def _scalings(self) -> tuple[Standardise | None, Rescale | None]:
        first, last = self._model.operations[0], self._model.operations[-1]
        return first if isinstance(first, Standardise) else None, last if isinstance(last, Rescale) else None

    def _last_seen(self) -> Layers:
        if not hasattr(self, "_as_last_seen"):
            network, (inputs, outputs) = super()._fitted().find(Dense).network, self._scalings()
            weights, biases = _as_float64(network.weights), _as_float64(network.biases)
            if inputs:
                weights[0] /= inputs.scale[:, None]
                biases[0] -= inputs.shift @ weights[0]
            if outputs and network.output_activation == "exp":
                biases[-1] += np.log(outputs.scale)
            elif outputs:
                weights[-1] *= outputs.scale
                biases[-1] = outputs.apply(biases[-1])
            dtype = network.architecture.dtype
            self._as_last_seen = _copies(weights, dtype), _copies(biases, dtype)
        return self._as_last_seen

    def _forget_coefficients(self) -> None:
        for name in "coefs_", "intercepts_", "_as_last_seen":
            self.__dict__.pop(name, None)

    def _adopt_coefficients(self) -> None:
        is_exposed = "coefs_" in self.__dict__ or "intercepts_" in self.__dict__
        if not (is_exposed and self.__sklearn_is_fitted__()):
            return
        given = [*self.coefs_, *self.intercepts_]
        if hasattr(self, "_model"):
            if self._model.classes is not None and self.classes_ is not self._model.classes:
                self._model = dataclasses.replace(self._model, classes=np.asarray(self.classes_))
            seen = [part for parts in self._last_seen() for part in parts]
            if len(given) == len(seen) and all(map(np.array_equal, given, seen)):
                return
        weights, biases = _as_float64(self.coefs_), _as_float64(self.intercepts_)
        if not weights or any(part.ndim != 2 for part in weights):
            raise ValueError("coefs_ must be a list with one (inputs, units) array for each layer.")
        sizes = len(weights[0]), *(part.shape[1] for part in weights)
        dtype = "float32" if all(np.asarray(part).dtype == np.float32 for part in given) else "float64"
        network = self._network if hasattr(self, "_model") else None
        if network is None or (network.sizes, network.architecture.dtype) != (sizes, dtype):
            network = Network.blank(self._architecture(sizes, dtype))
            network.weights, network.biases = weights, biases
            self._start_from(network)
        else:
            self._unfold(network, weights, biases)
        self._as_last_seen = _copies(self.coefs_), _copies(self.intercepts_)

    def _unfold(self, network: Network, weights: list[Array], biases: list[Array]) -> None:
        """Write the layers that changed into the network. The others keep the digits that folding lost."""
        inputs, outputs = self._scalings()
        changed = [
            not (np.array_equal(weights[layer], seen_weights) and np.array_equal(biases[layer], seen_biases))
            for layer, (seen_weights, seen_biases) in enumerate(zip(*self._last_seen(), strict=True))
        ]
        if outputs and network.output_activation == "exp":
            biases[-1] -= np.log(outputs.scale)
        elif outputs:
            weights[-1] /= outputs.scale
            biases[-1] = outputs.inverse().apply(biases[-1])
        if inputs:
            biases[0] += inputs.shift @ weights[0]
            weights[0] *= inputs.scale[:, None]
        for layer in np.flatnonzero(changed):
            network.weights[layer], network.biases[layer] = weights[layer], biases[layer]


def _copies(parts: list[Array], dtype: str | None = None) -> list[Array]:
    return [np.array(part, dtype) for part in parts]


def _as_float64(parts: list[Any]) -> list[Array]:
    return [as_numbers(part, "coefs_ or intercepts_").copy() for part in parts]
