"""Predicting, common to both estimators."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glassnet import checks
from glassnet.arrays import Array, Rows
from glassnet.engine.inference import infer
from glassnet.estimators.mlp.scaled import Scaled
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Dense

_FLOAT32_OFFSET = 100


class Predicting(Scaled):
    def predict(self, X: Any) -> Array:
        """Predict a classifier's labels, or a regressor's values.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, columns)
            Rows with the columns that were trained on.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
            Flat, unless there are several targets or the model is multilabel.

        Examples
        --------
        >>> from glassnet import MLPClassifier
        >>> mlp = MLPClassifier(solver="lbfgs", random_state=0).fit([[-1], [1]], ["no", "yes"])
        >>> mlp.predict([[-2], [2]]).tolist()
        ['no', 'yes']
        """
        return self._answers(X, FittedModel.decide)

    def hidden_activations(self, X: Any, layer: int = -1) -> Array:
        """Compute one hidden layer's activations, to use as features.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, columns)
            Rows with the columns that were trained on.
        layer : int, default=-1
            0 is the first hidden layer, and -1 the last.

        Returns
        -------
        ndarray of shape (rows, units)

        Examples
        --------
        >>> from glassnet import MLPRegressor
        >>> mlp = MLPRegressor(hidden_layer_sizes=8, solver="lbfgs", random_state=0).fit([[0], [1]], [1, 3])
        >>> mlp.hidden_activations([[0], [0.5], [1]]).shape
        (3, 8)
        """
        network = self._fitted().find(Dense).network
        hidden = len(network.sizes) - 2
        checks.check_settings("hidden_activations", locals(), layer=checks.whole(-hidden, hidden - 1))
        data, layer = self._as_data(self._numbers(X, sparse=True)), layer % hidden + 1
        return infer(network.architecture, network.parameters, data, layer=layer, n_jobs=self.n_jobs)[0]

    def _answers(self, X: Any, finish: Callable[[FittedModel, Array], Array]) -> Array:
        model = self._fitted()

        def answer(rows: Rows, n_jobs: int | None, first_row: int) -> Array:
            self._require_finite(rows)
            return finish(model, self._in_precision_of(rows, model.outputs(rows, n_jobs, first_row)))

        return model.by_chunk(answer, self._numbers(X, sparse=True, check_finite=False), self.n_jobs)

    def _in_precision_of(self, rows: Rows, outputs: Array) -> Array:
        if outputs.dtype == rows.dtype:
            return outputs
        after = self._scalings()[1]
        if after and np.any(np.abs(after.shift) > _FLOAT32_OFFSET * after.scale):
            return outputs  # In float32, the offset would round the variation away.
        return outputs.astype(np.promote_types(self._network.parameters.dtype, rows.dtype), copy=False)
