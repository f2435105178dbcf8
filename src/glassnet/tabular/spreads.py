"""Two tiny networks for the intervals: one learns where the noise is large, and one where the teachers disagree."""

from dataclasses import dataclass, replace

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.engine.batches import as_data
from glassnet.model.adjustments import Blend
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Ensemble, Rescale
from glassnet.tabular.design import Design
from glassnet.tabular.features import choose_features
from glassnet.tabular.level_effects import Levels
from glassnet.tabular.made_up_rows import RowMaker
from glassnet.tabular.member import MemberPlan, TrainingSet, assemble_member, train_member
from glassnet.tabular.rows import RowsInMemory
from glassnet.tabular.sizing import Hyperparameters
from glassnet.tabular.targets import TargetEncoding

_RECIPE = Hyperparameters((16, 16), 128, 240, 0.08, 0.0, embedding_rate=0.5, rms=0.0, checkpoints=6)
_KNOTS, _LANES, _MOST_LEVELS = 24, 2, 50
_NOISE_FOLDS, _FEWEST_ROWS, _LARGEST_SIZE = 3, 120, 10.0
_EPOCHS = 16
_MADE_UP_ROWS, _MOST_VALUES = 2500, 250_000


@dataclass(frozen=True)
class SpreadLearner:
    design: Design
    teachers: FittedModel
    maker: RowMaker
    seed: int

    def noise(self, raw: Array, sizes: Array) -> tuple[Ensemble, Array] | None:
        """Learn errors' `sizes`, which average about 1. Also return each one as predicted unseen."""
        if len(raw) < _FEWEST_ROWS:
            return None
        folds = np.random.default_rng(self.seed).permutation(len(raw)) % _NOISE_FOLDS
        recipe = replace(_RECIPE, batch_size=int(np.clip(len(raw) * _EPOCHS / _RECIPE.steps, 16, 512)))
        if clock := self.design.clock:  # Later rows would all get the luck of the last few days.
            raw = np.where(np.isin(np.arange(raw.shape[1]), clock.columns), 0.0, raw)
        return self._fit(raw, np.minimum(sizes, _LARGEST_SIZE), folds, _NOISE_FOLDS, recipe)

    def disagreement(self) -> tuple[Ensemble, Array]:
        """A network for the teachers' standard deviation anywhere in the columns' ranges, and its unit."""
        raw = self.maker.anywhere(min(_MADE_UP_ROWS, max(_MOST_VALUES // self.teachers.raw_width, 300)))
        ensemble, scaling = self.teachers.find(Ensemble), self.teachers.find(Rescale)
        positions, members = ensemble.locate(raw), sample_rows(len(ensemble.members), 8)
        each = [replace(ensemble, members=(ensemble.members[member],)).at(positions, 1) for member in members]
        deviations = np.std(each, axis=0) * scaling.scale
        for blend in self.teachers.all(Blend):
            assert blend.units is not None
            inputs = blend.inputs(raw)
            others = np.std([member.apply(inputs) for member in blend.members], axis=0)
            deviations = np.hypot(
                blend.own_share * deviations, (1 - blend.own_share) * others * blend.units.scale
            )
        unit = deviations.mean(axis=0) + np.finfo(float).tiny
        return self._fit(raw, deviations / unit, np.arange(len(raw)) % 10, 1, _RECIPE)[0], unit

    def _fit(
        self, raw: Array, sizes: Array, folds: Array, members: int, recipe: Hyperparameters
    ) -> tuple[Ensemble, Array]:
        design = self.design
        levels = Levels(
            {column: min(count, _MOST_LEVELS) for column, count in design.levels.learned.items()}, {}
        )
        features = choose_features(design.columns, raw, None, levels, design.exposure, _KNOTS, _LANES)
        rows = RowsInMemory(as_data("float32", features.locate(raw), sizes), folds, np.zeros(1))
        encoding = TargetEncoding("tweedie", np.log(sizes.mean(axis=0) + 1e-6))
        work = TrainingSet(replace(features, unknown_levels={}), encoding, rows)
        unseen, networks = sizes.copy(), []
        for member in range(members):
            plan = MemberPlan(recipe, (member,), self.seed + member, np.inf)
            trained = assemble_member(work, plan, train_member(work, plan))
            unseen[trained.held_out.rows] = trained.predictions
            networks.append(trained.member)
        return Ensemble(features.records, features.knots, features.lookups, tuple(networks)), unseen
