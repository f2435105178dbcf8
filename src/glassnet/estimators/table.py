"""TableClassifier and TableRegressor."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state

from glassnet import checks
from glassnet.arrays import Array
from glassnet.cluster import joblib_cluster
from glassnet.engine.batches import as_data
from glassnet.errors import GlassnetError, listing, suggestion
from glassnet.estimators.base import Estimator, as_labels, require_rows
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Ensemble
from glassnet.progress import progress_bar
from glassnet.tables.encoding import Encoder, Levels
from glassnet.tables.frames import as_frame, as_series, is_large_array
from glassnet.tables.reading.names import are_positions
from glassnet.tables.schema import with_text_read
from glassnet.tabular.ensemble import Executor
from glassnet.tabular.examples import Examples, as_groups, as_time
from glassnet.tabular.table_model import RULES, Options, fit_table
from glassnet.training.subject import Subject


class BaseTable(Estimator):
    _rules: ClassVar[dict[str, checks.Rule]] = RULES | {"verbose": checks.FLAG | checks.whole(0)}

    def __init__(
        self,
        preset: str = "default",
        *,
        time_limit: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep_settings(locals())

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Train on a raw table.

        Rows are held out to decide when to stop, and to score. `groups` keeps related rows together, and
        `time` scores on the latest rows; each is a column's name, or one value for each row. `X_val` and
        `y_val` are your own rows to hold out instead.
        """
        self._check_settings()
        self._require_targets(y)
        if (X_val is None) != (y_val is None) or sum(part is not None for part in (groups, time, X_val)) > 1:
            raise GlassnetError("Give at most one of groups, time, and X_val together with y_val.")
        examples, notes = self._examples(X, y, sample_weight)
        frame, given = examples.frame, examples.frame.columns
        if time is not None:
            examples = replace(examples, time=as_time(_column(examples, time)))
        if groups is not None:
            examples = replace(examples, groups=as_groups(_column(examples, groups)))
        if isinstance(groups, str) and frame.width > 1:  # New groups are the point, so names are no help.
            examples = replace(examples, frame=frame.drop(groups))
        validation = None
        if X_val is not None:
            held = _named(as_frame(X_val), given, type(self).__name__)
            validation = Examples(held, self._targets_like(examples, y_val, len(held)))

        seed = self.random_state
        seed = int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31))
        with progress_bar("Training", bool(self.verbose)) as show:
            options = Options(self.preset, self.time_limit, seed, self.n_jobs)
            model, _ = fit_table(
                examples, options, validation, executor=Executor(show, cluster=joblib_cluster())
            )
        self.__dict__.pop("feature_names_in_", None)
        self._take(replace(model, record=model.record | {"given_columns": given}))
        if surprising := [name for name, why in self.left_out_.items() if why not in ("constant", "empty")]:
            notes.append(f"Left out, as identifiers or free text: {listing(surprising)}.")
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        outputs = self._outputs(X)
        return self._model.decide(outputs)

    def far_outside(self, X: Any) -> Array:
        """For each row, whether a number in it lies beyond the training range by more than half that range."""
        return np.concatenate([self._model.far_outside(raw).any(axis=1) for raw in self._raw_chunks(X)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> tuple[Examples, list[str]]:
        """Also return what the user should know of how text was read."""
        array = X if is_large_array(X) else None
        frame = as_frame(X if array is None else X[:0])
        rows = len(frame if array is None else array)
        if not rows or not frame.width:
            raise GlassnetError(
                f"Found {rows} sample(s) and {frame.width} feature(s), so there is nothing to learn."
            )
        frame, spellings, notes = with_text_read(frame)
        weights, no_targets = checks.as_row_weights(sample_weight, rows), np.empty((rows, 0))
        examples = Examples(
            frame, no_targets, weights, target_names=_names(y), spellings=spellings, array=array
        )
        return self._with_targets(examples, y), notes

    def _with_targets(self, examples: Examples, y: Any) -> Examples:
        raise NotImplementedError

    def _targets_like(self, known: Examples | FittedModel, y: Any, rows: int) -> Array:
        raise NotImplementedError

    def _take(self, model: FittedModel) -> None:
        super()._take(model)
        record, self._encoder = model.record, Encoder(model.columns)
        self.n_features_in_, self.n_members_ = len(record["given_columns"]), len(model.networks())
        if model.named:
            self.feature_names_in_ = np.array(record["given_columns"], dtype=object)
        self.left_out_, self.seed_ = record["left_out"], model.settings["random_state"]
        self.held_out_scores_, self.baseline_scores_ = record["scores"]["model"], record["scores"]["baseline"]
        self.loss_curve_, self.validation_loss_curve_ = record["loss_curve"], record["validation_loss_curve"]

    def _describe(self) -> FittedModel:
        model = super()._describe()
        return replace(model, settings=self._model.settings | model.settings | {"random_state": self.seed_})

    def _raw_chunks(self, X: Any) -> Any:
        model = self._fitted()
        row = X.row(0, named=True) if isinstance(X, pl.DataFrame) and X.height == 1 else X
        if isinstance(row, Mapping) and (raw := self._encoder.encode_row(row)) is not None:
            return [raw]
        names, is_large = model.record["given_columns"], is_large_array(X)
        frame = _named(as_frame(X[:0] if is_large else X), names, type(self).__name__)
        return (raw for _, raw in self._encoder.chunks(X if is_large else frame, names))

    def _outputs(self, X: Any) -> Array:
        parts, far = list[Array](), 0
        for raw in self._raw_chunks(X):
            parts.append(self._model.outputs(raw, self.n_jobs, first_row=sum(map(len, parts))))
            if self._model.task == "classification" and self._model.all(Ensemble):
                far += self._model.far_outside(raw).any(axis=1).sum()
        if far:
            warnings.warn(
                f"{far} row(s) lie far outside the training range, and are classified as if at its edge.",
                stacklevel=3,
            )
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _subject(self, X: Any, y: Any, member: int) -> Subject:
        checks.check_settings("trace", locals(), member=checks.whole(0, self.n_members_ - 1))
        model, raw = self._model, np.concatenate(list(self._raw_chunks(X)))
        network, targets = model.networks()[member], self._targets_like(model, y, len(raw))
        return Subject(
            network, as_data(network.architecture.dtype, *model.as_network_sees(raw, targets, member))
        )


class TableClassifier(ClassifierMixin, BaseTable):
    """An ensemble of small networks that takes a raw table, and has nothing that needs tuning.

    preset : "fast", "default" or "best".
    time_limit : Seconds. Training is shortened to fit; a seed then no longer fixes the result.
    n_jobs : The most threads to use; by default, every core. It never changes the result.

    After `fit`, `held_out_scores_` estimates the scores on new rows, `baseline_scores_` has those of ignoring
    the inputs, and `left_out_` says which columns were not used, and why.
    """

    def predict_proba(self, X: Any) -> Array:
        outputs = self._outputs(X)
        return self._model.probabilities(outputs)

    def _with_targets(self, examples: Examples, y: Any) -> Examples:
        classes, codes = as_labels(y, len(examples))
        if examples.weights is not None:  # A class whose rows all weigh nothing is not there.
            is_present = np.bincount(codes, examples.weights) > 0
            classes, codes = classes[is_present], np.maximum(is_present.cumsum() - 1, 0)[codes]
        return replace(examples, targets=codes[:, None], classes=classes)

    def _targets_like(self, known: Examples | FittedModel, y: Any, rows: int) -> Array:
        assert known.classes is not None
        labels, codes = as_labels(y, rows)
        places = np.array([Levels(known.classes.tolist()).place(label) for label in labels.tolist()])
        if np.isnan(places).any():
            raise GlassnetError(
                f"These classes are not among those trained on: {listing(labels[np.isnan(places)].tolist())}."
            )
        return places.astype(int)[codes, None]


class TableRegressor(RegressorMixin, BaseTable):
    """As TableClassifier, for one or several numeric targets. Trends go on past the training range."""

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """(rows, 2) low and high ends, or (rows, targets, 2). About `coverage` of new rows fall inside."""
        outputs = self._outputs(X)
        ends = self._model.interval(outputs, coverage)
        return ends[:, 0] if ends.shape[1] == 1 else ends

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _with_targets(self, examples: Examples, y: Any) -> Examples:
        return replace(examples, targets=self._numeric_targets(y, len(examples)))

    def _targets_like(self, known: Examples | FittedModel, y: Any, rows: int) -> Array:
        targets = self._numeric_targets(y, rows)
        count = known.targets.shape[1] if isinstance(known, Examples) else known.networks()[0].sizes[-1]
        if targets.shape[1] != count:
            raise GlassnetError(f"Expected {count} target(s), but got {targets.shape[1]}.")
        return targets


def _named(frame: pl.DataFrame, names: list[str], owner: str) -> pl.DataFrame:
    """Where either side has no names, columns are matched by position."""
    if not (are_positions(frame.columns) or are_positions(names)) or frame.columns == names:
        return frame
    if frame.width != len(names):
        raise GlassnetError(
            f"X has {frame.width} features, but {owner} is expecting {len(names)} features as input."
        )
    return frame.rename(dict(zip(frame.columns, names, strict=True)))


def _column(examples: Examples, values: Any) -> pl.Series:
    frame = examples.frame
    if isinstance(values, str):
        if values not in frame.columns:
            raise GlassnetError(f"There is no column {values!r}. {suggestion(values, frame.columns)}")
        return frame[values]
    require_rows(len(examples), len(values))
    return with_text_read(as_series(values).alias("given").to_frame())[0].to_series()


def _names(y: Any) -> tuple[str, ...]:
    names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    return tuple(names) if all(isinstance(name, str) and name for name in names) else ()
