"""The user's own table, as a problem for the playground."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from glassnet import datasets
from glassnet.arrays import Array
from glassnet.errors import GlassnetError, numbering_rows
from glassnet.model.columns import Column
from glassnet.model.fitted import Operation
from glassnet.model.operations import Dense, OneHot, Rescale
from glassnet.model.record import Curves
from glassnet.network import Network
from glassnet.persistence import describe
from glassnet.playground.problems import Dataset, Problem
from glassnet.playground.settings import MOST_ROWS, Settings
from glassnet.playground.toys import split
from glassnet.storage.model_file import write_model
from glassnet.tables.reading import ReadOptions
from glassnet.tabular.plain import on_table, one_hot, score_rows, with_scores
from glassnet.text import count
from glassnet.workflow.roles import Roles
from glassnet.workflow.sources import Source
from glassnet.workflow.training_table import read_training_table

_MOST_INPUTS, _MOST_CLASSES = 100, 10


class OwnTable:
    """Categories become one-hot inputs, and gaps are filled; then all is standardised."""

    def __init__(self, file: str, target: str, **options: Any) -> None:
        reading = ReadOptions(**{name: value for name, value in options.items() if name != "task"})
        self._table = table = read_training_table(
            Source(file, reading), Roles((target,), options.get("task")), "mlp"
        )
        self._name = Path(table.source.name).name
        path = file if file == "-" else str(Path(file).resolve())
        self._origin = partial(datasets.table, path, target, **options)

        sample = np.random.default_rng(0).permutation(len(table.examples))[:MOST_ROWS]
        self._examples = table.examples.take(np.sort(sample))
        self._classes = [] if table.examples.classes is None else list(map(str, table.examples.classes))
        with table.naming_places(), numbering_rows(self._examples.origin):
            self._raw = table.schema.encoder().encode(self._examples.inputs)
            self._check_size()

    def as_problem(self) -> Problem:
        rows, target = self._table.labelled, self._table.roles.targets[0]
        sample = f"a sample of {MOST_ROWS:,} (the playground's limit) of the " * (rows > MOST_ROWS)
        about = f"Predict {target} from {sample}{count(rows, 'row')} in {self._name}."
        about += "" if self._classes else " The losses are those of the standardised target."
        preset = Settings("table", layers=(8,), optimizer="adam", rate=0.003, batch=32, until=200)
        stem = f"{Path(self._name).stem}-{target}"
        return Problem("Your table", self._name, about, preset, self.load, ("noise",), file_stem=stem)

    def load(self, settings: Settings) -> Dataset:
        return self.dataset(settings.test_share, settings.seed)

    def dataset(self, test_share: float, seed: int) -> Dataset:
        train, test = split(len(self._raw), test_share, seed)
        columns, targets = self._table.schema.columns, self._examples.targets
        encoding = one_hot(columns, self._raw[train])
        encoded = encoding.apply(self._raw)
        input_units = _units(encoded[train])
        target_units = None if self._classes else _units(targets[train])
        X = input_units.inverse().apply(encoded)
        y = (target_units.inverse().apply(targets) if target_units else targets)[:, 0]

        def save(net: Network, losses: list[float], path: Path) -> None:
            shape = {"hidden_layer_sizes": net.sizes[1:-1], "activation": net.architecture.activations}
            steps: list[Operation | None] = [input_units.inverse(), Dense(net), target_units]
            operations = tuple(filter(None, steps))
            mlp = replace(describe(net), operations=operations, settings=shape | {"random_state": seed})
            model = on_table(replace(mlp, curves=Curves(losses)), encoding, columns)
            held_out = score_rows(self._examples, test, model.outputs(self._raw[test]))
            trained_on = self._examples.take(train)
            write_model(with_scores(model, trained_on, self._table.schema, self._raw[train], held_out), path)

        sources = [(columns[at], level) for at, level in zip(encoding.columns, encoding.levels, strict=True)]
        return Dataset(
            partial(self._origin, test_share=test_share, seed=seed),
            (X[train], y[train], X[test], y[test]),
            [_input_name(*source) for source in sources],
            self._table.roles.targets[0],
            self._classes,
            input_units=input_units,
            target_units=target_units,
            columns=[column if level == OneHot.VALUE else None for column, level in sources],
            save=save,
        )

    def _check_size(self) -> None:
        if len(self._raw) < 2:
            raise GlassnetError("The playground needs at least 2 rows: one to train on, and one to test on.")
        if len(self._classes) > _MOST_CLASSES:
            raise GlassnetError(
                f"The target has {len(self._classes):,} classes, and the playground can draw {_MOST_CLASSES}. "
                "If it is a number, give `task='regression'`. Otherwise use glassnet fit."
            )
        columns = self._table.schema.columns
        inputs = np.bincount(one_hot(columns, self._raw).columns)
        if inputs.sum() > _MOST_INPUTS:
            raise GlassnetError(
                f"The columns make {inputs.sum():,} inputs, and the playground takes {_MOST_INPUTS}. "
                f"Leave some out with `drop`, such as {columns[inputs.argmax()].name!r}, which makes {inputs.max()}; "
                "or use glassnet fit."
            )


def _units(columns: Array) -> Rescale:
    varies = np.ptp(columns, axis=0) > 0
    return Rescale(columns.mean(axis=0), np.where(varies, columns.std(axis=0), 1.0))


def _input_name(column: Column, level: int) -> str:
    if level == OneHot.VALUE:
        return column.name
    return f"no {column.name}" if level == OneHot.MISSING else f"{column.name}: {column.levels[level]}"
