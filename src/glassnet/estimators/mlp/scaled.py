"""The scaling around an MLP's network: chosen from the first rows, and kept right as `partial_fit` brings more."""

import math
from dataclasses import replace

from glassnet.arrays import Array, Rows
from glassnet.engine.batches import Data, as_data
from glassnet.engine.inference import infer
from glassnet.estimators.mlp.coefficients import Coefficients
from glassnet.estimators.mlp.ranges import Change, Policy, Ranges
from glassnet.estimators.mlp.rescaling import carry_over
from glassnet.model.operations import Dense, Rescale
from glassnet.training.state import SolverState


class Scaled(Coefficients):
    _solver_state: SolverState
    _ranges: tuple[Ranges, ...] = ()  # Of the inputs and the targets, if the last call was `partial_fit`.
    best_loss_: float | None

    def _scale_mode(self) -> bool | str:
        # With no arithmetic of scikit-learn's to follow, "lm" gets the scaling that its penalties assume.
        return True if self.scale == "auto" and self.solver == "lm" else self.scale

    def _target_scaling(self, targets: Array, weights: Array | None) -> Rescale | None:
        return None

    def _follow_targets(
        self, ranges: Ranges, targets: Array, earlier_rows: int, policy: Policy
    ) -> Change | None:
        return None

    def _as_data(self, X: Rows, targets: Array | None = None, weights: Array | None = None) -> Data:
        before, after = self._scalings()
        if after and targets is not None:
            targets = after.inverse().apply(targets)
        return as_data(self._network.architecture.dtype, before.apply(X) if before else X, targets, weights)

    def _follow_scale(self, X: Rows, targets: Array, weights: Array | None, fresh: bool) -> None:
        """Take note of a batch, and scale anew if it shows the scaling to be wrong."""
        if not self.scale:
            return
        if weights is not None and not weights.all():
            X, targets, weights = X[weights > 0], targets[weights > 0], weights[weights > 0]
        self._ranges = self._ranges or (Ranges.empty(X.shape[1]), Ranges.empty(targets.shape[1]))
        earlier_rows = self._solver_state.weighed_rows
        policy = Policy(self.scale != "auto", centres=True, allows_faint=True, is_sgd=self.solver == "sgd")
        of_inputs = self._ranges[0].follow(X, self._scalings()[0], earlier_rows, policy)
        of_targets = self._follow_targets(self._ranges[1], targets, earlier_rows, policy)
        if not fresh and (of_inputs or of_targets):
            self._rescale(of_inputs, of_targets, (X, targets, weights))

    def _rescale(
        self, of_inputs: Change | None, of_targets: Change | None, batch: tuple[Rows, Array, Array | None]
    ) -> None:
        network, (before, after), state = self._network, self._scalings(), self._solver_state
        before = of_inputs.new if of_inputs else before
        after = Rescale(of_targets.new.shift, of_targets.new.scale) if of_targets else after
        self._model = replace(self._model, operations=tuple(filter(None, (before, Dense(network), after))))
        # Huber's threshold is in the targets' units.
        network.architecture = self._architecture(network.sizes, network.architecture.dtype)
        data = self._as_data(*batch)

        def loss() -> float:
            return infer(network.architecture, network.parameters, data, n_jobs=self.n_jobs)[1]

        carry_over(network, of_inputs, of_targets, loss, state.weighed_rows)
        if of_inputs and not of_targets and of_inputs.only_revives:
            return
        # The moments and the best loss were measured on rows of another size, so no factor would convert them.
        assert state.descent is not None
        state.descent.moments[:], state.descent.steps = 0, 0
        state.stale_epochs, self.best_loss_ = 0, math.inf
