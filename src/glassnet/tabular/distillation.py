"""Teaching one network to answer as the whole ensemble does."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.engine.batches import as_data
from glassnet.metrics import row_scores
from glassnet.model.adjustments import Blend
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Call, Ensemble, Rescale
from glassnet.tabular.design import Design
from glassnet.tabular.held_out import HeldOut
from glassnet.tabular.made_up_rows import RowMaker
from glassnet.tabular.member import MemberPlan, TrainingSet, assemble_member, train_member
from glassnet.tabular.rows import RowsInMemory
from glassnet.tabular.sizing import Hyperparameters

Distill = Literal["auto"] | bool
DISTILL = checks.one_of("auto") | checks.FLAG

# A student's squared distance from its teachers, as a share of their squared error, is about what it adds to that.
_CLOSE_ENOUGH = 0.02
_GAIN_PER_SIZE = 2.0  # Each larger student seldom divides that distance by more.
_FEWEST_MADE_UP, _ROWS_PER_RUN, _ROWS_TO_CHECK = 20_000, 90_000, 2000


@dataclass(frozen=True)
class Distiller:
    design: Design
    maker: RowMaker
    students: list[Hyperparameters]  # To try in turn.
    seed: int
    seconds: float
    n_jobs: int | None

    def distil(self, model: FittedModel, held_out: HeldOut, is_forced: bool) -> tuple[FittedModel, HeldOut]:
        """The smallest model that is close enough: a student, a few of the members, or else all of them."""
        unseen = self.maker.usual(_ROWS_TO_CHECK)
        wanted, unit = answers(model, unseen, self.n_jobs), _mean_squared_error(held_out)

        def distance(other: FittedModel) -> float:
            missed = other.probabilities(answers(other, unseen, self.n_jobs)) - model.probabilities(wanted)
            squares = np.mean(missed**2, axis=0)
            return float(np.max((squares if model.classes is None else squares.sum()) / unit))

        # Where the other kinds have all the share, they are as small as a student, and truer on unusual rows.
        has_share = not any(np.isclose(blend.own_share, 0) for blend in model.all(Blend))
        for tried, student in enumerate(self._students(model) if has_share or is_forced else (), 1):
            if (shortfall := distance(student)) <= _CLOSE_ENOUGH:
                return student, held_out
            if shortfall > _CLOSE_ENOUGH * _GAIN_PER_SIZE ** (len(self.students) - tried) and not is_forced:
                break
        if is_forced:
            return student, self._as_student_would(held_out, student, model)
        members = model.find(Ensemble).members
        for count in 1 << np.arange(math.ceil(math.log2(len(members)))):
            if distance(fewer := model.with_members(members[:count])) <= _CLOSE_ENOUGH:
                return fewer, held_out
        return model, held_out

    def _students(self, teachers: FittedModel) -> Iterator[FittedModel]:
        design, deadline = self.design, time.perf_counter() + self.seconds
        real, encoding = self.maker.real, design.targets.for_a_student()
        count = min(max(2 * len(real), _FEWEST_MADE_UP), self.maker.most)
        positions, targets = [], []
        runs = [min(_ROWS_PER_RUN, count - start) for start in range(0, count, _ROWS_PER_RUN)]
        for raw in chain([real], map(self.maker.varied, [*runs, _ROWS_TO_CHECK // 2])):
            positions.append(design.features.locate(raw))
            outputs = answers(teachers, raw, self.n_jobs, positions[-1])
            for scaling in teachers.all(Rescale):
                outputs = scaling.inverse().apply(outputs)
            targets.append(np.maximum(outputs, 0.0) if encoding.is_multiplicative else outputs)
        repeats = max(round(count / 4 / len(real)), 1)  # The real rows make up a fifth at least.
        inputs, wanted = (
            np.concatenate([parts[0]] * repeats + parts[1:-1]) for parts in (positions, targets)
        )
        rows = RowsInMemory(
            as_data("float32", inputs, wanted),
            np.zeros(len(inputs), np.int16),
            np.zeros(1),
            as_data("float32", positions[-1], targets[-1]),
        )
        # The made-up rows have their own new levels, with the teachers' answers for those.
        work = TrainingSet(replace(design.features, unknown_levels={}), encoding, rows)
        alone = replace(
            teachers, operations=tuple(o for o in teachers.operations if not isinstance(o, Blend))
        )
        for recipe in self.students:
            plan = MemberPlan(
                recipe, (), self.seed, deadline - time.perf_counter(), is_alone=True, n_jobs=self.n_jobs
            )
            yield alone.with_members((assemble_member(work, plan, train_member(work, plan)).member,))
            if self.seconds < math.inf:
                return

    def _as_student_would(self, held_out: HeldOut, student: FittedModel, teachers: FittedModel) -> HeldOut:
        """Each held-out prediction strays as the student does from its teachers, where they give a like answer."""
        raw = self.maker.usual(len(held_out.rows))
        wanted = answers(teachers, raw, self.n_jobs)
        strays = np.empty_like(held_out.outputs)
        strays[_by_answer(held_out.outputs)] = (answers(student, raw, self.n_jobs) - wanted)[
            _by_answer(wanted)
        ]
        outputs, is_classifier = held_out.outputs + strays, teachers.classes is not None
        if is_classifier:
            outputs = outputs.clip(1e-6, 1 - 1e-6)
            outputs /= outputs.sum(axis=1, keepdims=True) if outputs.shape[1] > 1 else 1.0
        before, after = (
            row_scores(each, held_out.targets, is_classifier) for each in (held_out.outputs, outputs)
        )
        scores = {name: held_out.scores[name] + after[name] - before[name] for name in after}
        return replace(held_out, outputs=outputs, scores=scores, shrinkage=1.0)


def answers(model: FittedModel, raw: Array, n_jobs: int | None, positions: Array | None = None) -> Array:
    """Those of the model's networks, in the targets' units but in quick float32, with no trend or bounds."""
    ensemble = model.find(Ensemble)
    values = ensemble.at(ensemble.locate(raw) if positions is None else positions, n_jobs)
    for operation in model.operations:
        if isinstance(operation, Rescale | Blend):
            values = operation.apply(values, Call(raw, n_jobs))
    return values


def _mean_squared_error(held_out: HeldOut) -> Array:
    # Where there is next to no error, a distance that nobody could notice is close enough.
    floor = 1e-3 if "accuracy" in held_out.scores else 1e-8 * held_out.targets.var(axis=0)
    return np.maximum(held_out.squared_errors, floor + np.finfo(float).tiny)


def _by_answer(outputs: Array) -> Array:
    return np.lexsort([outputs.max(axis=1), outputs.argmax(axis=1)])
