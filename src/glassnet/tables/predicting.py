"""Running a fitted model on a table. Estimators and commands all predict through this."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.cores import thread_count
from glassnet.errors import Notes, listing
from glassnet.model.adjustments import Trend
from glassnet.model.columns import Column
from glassnet.model.fitted import FittedModel
from glassnet.model.fitted_polynomial import FittedPolynomial
from glassnet.model.operations import Ensemble
from glassnet.tables.encoding import Encoder, Novelty, Run
from glassnet.tables.reading import Expected
from glassnet.text import count

_VALUES_PER_RUN = 1 << 19
_RUNS_PER_THREAD = 2  # With fewer, the engine shares the work more evenly.


class Predictor:
    """`targets` are read beside the inputs, and `set_aside` is as in `Expected`."""

    def __init__(
        self,
        model: FittedModel,
        targets: Sequence[Column] = (),
        set_aside: Mapping[str, Column] | None = None,
    ) -> None:
        self.model, self._outputs = model, model.networks()[0].sizes[-1]
        layouts: list[Sequence[str]] = [[column.name for column in model.columns]]
        if origin := model.origin:
            less_targets = [name for name in origin.columns if name not in model.target_names]
            layouts = [origin.columns, less_targets, origin.inputs, *layouts][bool(set_aside) :]
        self.expected = Expected([*targets, *model.columns], layouts, set_aside)  # For the reader of a file.
        self.encoder = Encoder(
            model.columns, Expected(model.columns, layouts, set_aside), model.allows_missing, checksums=False
        )

    def chunks(self, table: Any, novelty: Novelty, n_jobs: int | None) -> Iterator[tuple[Array, Array]]:
        """The raw values and the outputs of one run of rows after another."""
        runs = self.encoder.runs(table, novelty, self._outputs, _VALUES_PER_RUN)
        threads = thread_count(n_jobs) if len(runs) > 1 else 1
        if threads == 1 or len(runs) < _RUNS_PER_THREAD * threads:
            for start, run in runs:
                yield self._predict(start, run, novelty, n_jobs)
            return
        # Each thread takes its rows all the way, so that none waits while another encodes.
        with ThreadPoolExecutor(threads) as pool:
            begun = ((own := Novelty(), pool.submit(self._predict, *run, own, 1)) for run in runs)
            ahead = deque(islice(begun, threads + 1))
            while ahead:
                found, outcome = ahead.popleft()
                result = outcome.result()
                ahead.extend(islice(begun, 1))
                novelty.add(found)
                yield result

    def _predict(self, start: int, run: Run, novelty: Novelty, n_jobs: int | None) -> tuple[Array, Array]:
        self._notice(raw := run(novelty), novelty)
        return raw, self.model.outputs(raw, n_jobs, start)

    def raw(self, table: Any) -> Array:
        """For a caller that runs the model itself."""
        raw = self.encoder.encode(table, novelty := Novelty())
        self._notice(raw, novelty)
        self.warn(novelty)
        return raw

    def outputs(self, table: Any, novelty: Novelty, n_jobs: int | None) -> Array:
        parts = [outputs for _, outputs in self.chunks(table, novelty, n_jobs)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def with_intervals(
        self, table: Any, novelty: Novelty, n_jobs: int | None, coverage: float
    ) -> tuple[Array, Array]:
        """The outputs, and the (rows, targets, 2) ends of their intervals."""
        source = FittedPolynomial(self.model) if self.model.polynomial else self.model
        parts = [
            (outputs, source.interval(raw, outputs, coverage))
            for raw, outputs in self.chunks(table, novelty, n_jobs)
        ]
        outputs, ends = map(np.concatenate, zip(*parts, strict=True))
        return outputs, ends

    def warn(self, novelty: Novelty) -> Notes:
        notes = Notes()
        if novelty.notes:
            notes.add(novelty.notes)
        if novelty.far_rows:
            going_on = {
                self.model.columns[at].name for trend in self.model.all(Trend) for at in trend.columns
            }
            going_on |= {name for name, card in self.model.on_new.items() if not card.is_later}
            has_edges = self.model.all(Ensemble) and not going_on & set(+novelty.far)
            outcome = "Predictions there are " + ("those at its edge" if has_edges else "extrapolated")
            where = listing(list(+novelty.far))
            notes.add(
                [f"{count(novelty.far_rows, 'row')} far outside the training range, in {where}. {outcome}."]
            )
        if unknown := novelty.unknown:
            values, where = count(unknown.total(), "value"), listing(list(unknown))
            notes.add([f"{values} new or rare in training, in {where}. Such values count as unknown."])
        return notes

    def _notice(self, raw: Array, novelty: Novelty) -> None:
        novelty.rows += len(raw)
        if np.count_nonzero(far := self.model.far_outside(raw)):
            novelty.far_rows += int(far.any(axis=1).sum())
            for column, rows in zip(self.model.columns, far.sum(axis=0).tolist(), strict=True):
                novelty.far[column.name] += rows
