"""glassnet play"""

import threading
import time
import webbrowser
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.cli.console import answer, count, tell
from glassnet.cli.files import naming_places
from glassnet.cli.training_table import read_training_table
from glassnet.errors import GlassnetError, needing_extra
from glassnet.model.fitted import Column, FittedModel
from glassnet.model.operations import Dense, OneHot, Rescale
from glassnet.network import Network
from glassnet.playground.problems import BUILT_IN, Dataset, Problem
from glassnet.playground.settings import MOST_ROWS, Settings
from glassnet.playground.toys import Rows, split
from glassnet.storage.model_file import write_model
from glassnet.tables.encoding import Encoder

_READING = "task", "drop", "types", "separator", "decimal", "encoding", "header", "missing", "dates", "sheet"
_MOST_INPUTS, _MOST_CLASSES = 100, 10


def run(given: Namespace) -> None:
    with needing_extra("play", "The playground"):
        from glassnet.playground.server import serving

    options = {name: value for name in _READING if (value := getattr(given, name)) is not None}
    if given.file is not None and given.target is not None:
        sources = [OwnTable(given.file, given.target, **options).as_source(), *BUILT_IN]
    elif given.file is not None:
        raise GlassnetError(f"Say which column of {given.file} to predict, with --target COLUMN.")
    elif given.target is not None or options:
        raise GlassnetError("Those options describe a table. Name one: glassnet play FILE --target COLUMN.")
    else:
        sources = [*BUILT_IN]
    with serving(sources, given.port) as url:
        answer(url, {}, as_json=False)
        tell("The playground is running at that address. Press Ctrl-C to stop it.")
        if given.browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        while True:
            time.sleep(1)


def table_rows(file: str, target: str, test_share: float, seed: int, **options: Any) -> Rows:
    """A file's rows as the playground's network takes them. The Python copied from the page calls this."""
    return OwnTable(file, target, **options).load(Settings("table", test_share=test_share, seed=seed)).rows


class OwnTable:
    """The user's table. Categories become one-hot inputs, and gaps are filled; then all is standardised."""

    def __init__(self, file: str, target: str, **options: Any) -> None:
        unset = dict.fromkeys([*_READING, "weight", "groups", "time"])
        self._table = table = read_training_table(Namespace(**unset | options, file=file, target=[target]))
        self._name = "stdin" if file == "-" else Path(file).name
        options |= {"task": str(options["task"])} if "task" in options else {}
        self._origin = partial(
            table_rows, file if file == "-" else str(Path(file).resolve()), target, **options
        )

        kept = np.sort(np.random.default_rng(0).permutation(len(table.examples))[:MOST_ROWS])
        self._examples, encoder = table.examples.take(kept), Encoder(table.schema.columns)
        self._classes = [] if table.examples.classes is None else list(map(str, table.examples.classes))
        with naming_places(file, table.reading, table.rows[kept]):
            self._raw = encoder.encode(encoder.select(self._examples.frame))
            self._check_size()

    def as_source(self) -> Problem:
        rows, target = len(self._table.examples), self._examples.target_names[0]
        sample = f"a sample of {MOST_ROWS:,} (the playground's limit) of the " * (rows > MOST_ROWS)
        about = f"Predict {target} from {sample}{count(rows, 'row')} in {self._name}."
        about += "" if self._classes else " The losses are those of the standardised target."
        preset = Settings("table", layers=(8,), optimizer="adam", rate=0.003, batch=32, until=200)
        return Problem("Your table", self._name, about, preset, self.load, ignores=("noise",))

    def load(self, settings: Settings) -> Dataset:
        from glassnet.cli.plain_models import one_hot  # It imports scikit-learn.

        train, test = split(len(self._raw), settings.test_share, settings.seed)
        columns, targets = self._table.schema.columns, self._examples.targets
        expand = one_hot(columns, self._raw[train])
        expanded = expand.apply(self._raw)
        input_units = _units(expanded[train])
        target_units = None if self._classes else _units(targets[train])
        X = input_units.inverse().apply(expanded)
        y = (target_units.inverse().apply(targets) if target_units else targets)[:, 0]

        def save(net: Network, losses: list[float], path: Path) -> None:
            model = FittedModel(
                "TableClassifier" if self._classes else "TableRegressor",
                "classification" if self._classes else "regression",
                columns,
                (expand, input_units.inverse(), Dense(net), *([target_units] if target_units else [])),
                allows_missing=True,
                settings={"random_state": settings.seed},
                record={"loss_curve": losses} | self._table.origin(),
            )
            write_model(self._with_record(model, train, test), path)

        return Dataset(
            partial(self._origin, test_share=settings.test_share, seed=settings.seed),
            (X[train], y[train], X[test], y[test]),
            [
                _input_name(columns[at], level)
                for at, level in zip(expand.columns, expand.levels, strict=True)
            ],
            self._examples.target_names[0],
            self._classes,
            input_units=input_units,
            target_units=target_units,
            save=save,
        )

    def _with_record(self, model: FittedModel, train: Array, test: Array) -> FittedModel:
        from glassnet.cli.plain_models import score_rows, with_table

        held_out = score_rows(self._examples, test, model.outputs(self._raw[test]))
        return with_table(model, self._examples.take(train), self._table.schema, self._raw[train], held_out)

    def _check_size(self) -> None:
        from glassnet.cli.plain_models import one_hot

        if len(self._raw) < 2:
            raise GlassnetError("The playground needs at least 2 rows: one to train on, and one to test on.")
        if len(self._classes) > _MOST_CLASSES:
            raise GlassnetError(
                f"The target has {len(self._classes):,} classes, and the playground can draw {_MOST_CLASSES}. "
                "If it is a number, give --task regression. Otherwise use glassnet fit."
            )
        columns = self._table.schema.columns
        inputs = np.bincount(one_hot(columns, self._raw).columns)
        if inputs.sum() > _MOST_INPUTS:
            raise GlassnetError(
                f"The columns make {inputs.sum():,} inputs, and the playground takes {_MOST_INPUTS}. --drop some, "
                f"such as {columns[inputs.argmax()].name!r}, which makes {inputs.max()}; or use glassnet fit."
            )


def _units(columns: Array) -> Rescale:
    varies = np.ptp(columns, axis=0) > 0
    return Rescale(columns.mean(axis=0), np.where(varies, columns.std(axis=0), 1.0))


def _input_name(column: Column, level: int) -> str:
    if level == OneHot.VALUE:
        return column.name
    return f"no {column.name}" if level == OneHot.MISSING else f"{column.name}: {column.levels[level]}"
