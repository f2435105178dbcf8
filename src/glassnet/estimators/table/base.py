"""What the two table estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.utils import check_random_state

import glassnet
from glassnet import checks
from glassnet.arrays import Array
from glassnet.cluster import joblib_cluster
from glassnet.engine.batches import as_data
from glassnet.errors import GlassnetError, Notes
from glassnet.estimators.base import Estimator
from glassnet.estimators.inputs import require_rows
from glassnet.forking import require_polars
from glassnet.model.adjustments import Clip
from glassnet.model.columns import Column, numbered_names
from glassnet.model.fitted import FittedModel
from glassnet.progress import progress_bar
from glassnet.tables.encoding import Novelty
from glassnet.tables.frames import as_frame, as_series, is_large_array
from glassnet.tables.reading import Reading, ReadOptions, find_column
from glassnet.tables.reading.expected import ColumnCountError
from glassnet.tables.reading.in_memory import kind_of, read_frame
from glassnet.tables.targets import known_class_numbers, labelled_rows, unlabelled_notes
from glassnet.tabular.decisions import DecisionRule
from glassnet.tabular.distillation import DISTILL
from glassnet.tabular.ensemble import Executor
from glassnet.tabular.examples import Examples, as_groups, as_time, sample_table
from glassnet.tabular.held_out import HeldOut
from glassnet.tabular.plain import fit_plain
from glassnet.tabular.sizing import PRESETS
from glassnet.tabular.survey import Schema, marker_doubts, survey
from glassnet.tabular.table_model import Options, fit_table
from glassnet.tabular.targets import Aim
from glassnet.training.subject import Subject


class BaseTable(Estimator):
    _family = "table"
    _network_class: ClassVar[str]
    _rules: ClassVar[dict[str, checks.Rule]] = {
        "preset": checks.one_of(*PRESETS),
        "types": checks.NONE | checks.KINDS_BY_COLUMN,
        "missing": checks.NONE | checks.Rule("a list of markers", lambda x: np.ndim(x) < 2),
        "network": checks.NONE
        | checks.Rule("an MLP of glassnet's", lambda x: getattr(x, "_family", "") == "mlp"),
        "distill": DISTILL,
        "time_limit": checks.NONE | checks.POSITIVE,
        "random_state": checks.RANDOM_STATE,
        "n_jobs": checks.N_JOBS,
        "verbose": checks.FLAG | checks.whole(0),
    }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        exposure: str | int | None = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Train on a raw table. Rows are held out to decide when to stop, and to score.

        Parameters
        ----------
        X : table
            pandas, Polars, Arrow, NumPy, a dict of columns or a list of rows.
        y : array-like of shape (rows,) or, for a regressor, (rows, targets)
        sample_weight : array-like of shape (rows,), optional
        groups : str or array-like of shape (rows,), optional
            Rows that share a value are held out together. A column named here is not an input.
        time : str or array-like of shape (rows,), optional
            The score is then on the latest rows.
        exposure : str, optional
            For a regressor, the column of `X` that the target is proportional to, such as the years that a policy
            ran. The model learns a rate, and multiplies it by that column.
        X_val, y_val : optional
            Your own rows to hold out instead.

        Returns
        -------
        self

        Examples
        --------
        >>> import glassnet
        >>> X = glassnet.read_table("examples/penguins.csv")
        >>> model = glassnet.TableClassifier("fast", random_state=0).fit(X.drop("species"), X["species"], groups="year")
        >>> model.held_out_scores_["accuracy"] > 0.95
        True
        """
        require_polars("Training a table model")
        self._check_settings()
        if not isinstance(exposure, str | Integral | None):
            raise GlassnetError("`exposure` names a column of X, as predicting will need it too.")
        self._require_targets(y)
        if (X_val is None) != (y_val is None) or sum(part is not None for part in (groups, time, X_val)) > 1:
            raise GlassnetError("Give at most one of groups, time, and X_val together with y_val.")
        if self.network is not None and (exposure is not None or self._aim().loss != "auto"):
            raise GlassnetError("`loss` and `exposure` go with the default model, not with a `network`.")
        examples, schema, rows = self._survey(X, y, sample_weight, groups, time, exposure)
        validation = None
        if X_val is not None:
            held = as_frame(X_val, schema.names)
            validation = Examples(
                held, self._targets_like(examples.classes, examples.targets.shape[1], y_val, len(held))
            )

        aim, rule = self._aim(), self._decision_rule()
        seed = self.random_state
        seed = int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31))
        with progress_bar("Training", bool(self.verbose)) as show:
            if self.network is None:
                options = Options(self.preset, self.time_limit, seed, self.n_jobs, aim, self.distill, rule)
                model, held_out = fit_table(
                    examples, schema, options, validation, Executor(show, cluster=joblib_cluster())
                )
            else:
                model, held_out = fit_plain(
                    self._seeded_network(seed)._learn,
                    examples,
                    schema,
                    seed,
                    validation,
                    show,
                    aim.bounds,
                    rule=rule,
                )
        self.__dict__.pop("feature_names_in_", None)
        self._take(replace(model, settings=model.settings | {"random_state": seed}))
        self._keep_held_out(held_out, len(validation) if validation else rows)
        return self

    def predict(self, X: Any) -> Array:
        """Predict a value or a class for each row. New levels, and rows far out, each raise a DataWarning.

        Parameters
        ----------
        X : table
            As for `fit`, or a dict of one row's values. Columns are matched by name, or else by position.

        Returns
        -------
        ndarray of shape (rows,) or (rows, targets)

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.TableClassifier("fast", random_state=0).fit({"x": [1, 2, 8, 9] * 9}, list("aabb") * 9)
        >>> model.predict({"x": 8.5}).tolist()
        ['b']
        """
        outputs = self._outputs(X)
        return self._model.decide(outputs)

    def far_outside(self, X: Any) -> Array:
        """Say which rows have a number beyond its training range by more than half that range.

        Parameters
        ----------
        X : table

        Returns
        -------
        ndarray of bool, of shape (rows,)

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.TableRegressor("fast").fit({"x": [0, 5, 10]}, [1, 2, 3])
        >>> model.far_outside({"x": [12, 16]}).tolist()
        [False, True]
        """
        model = self._fitted()
        return np.concatenate(
            [model.far_outside(raw).any(axis=1) for _, raw in self._predictor.encoder.chunks(X)]
        )

    @cached_property
    def network_(self) -> Any:
        """With `network`, a copy of the fitted MLP. Its inputs are the one-hot encoded columns."""
        model = self._fitted()
        if not model.settings.get("network"):
            raise AttributeError("Only a table model that was given a `network` has a network_.")
        inputs = tuple(map(Column, numbered_names(model.networks()[0].sizes[0])))
        parts = {
            "operations": tuple(part for part in model.operations[1:] if not isinstance(part, Clip)),
            "settings": model.settings["network"],
            "reference": None,
        }
        mlp = replace(
            model, family="mlp", columns=inputs, named=False, allows_missing=False, origin=None, **parts
        )
        return getattr(glassnet, mlp.class_name)._from_description(deepcopy(mlp))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _survey(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any, exposure: Any
    ) -> tuple[Examples, Schema, int]:
        """Last comes the number of rows that were given."""
        names, types, notes = _names(y), dict(self.types or {}), Notes()
        # Declaring a target a number vouches for its values.
        own = {*(names or ["y"])} - {*getattr(X, "columns", ())}
        options = ReadOptions(
            missing=self.missing, types={name: types[name] for name in types if name not in own}
        )
        is_large = is_large_array(X) and not options.types
        reading = read_frame(sample_table(X, seed=0)[1] if is_large else as_frame(X), options)
        reading.declared = {**reading.declared, **{name: types[name] for name in own & types.keys()}}
        inputs = X if is_large else reading.frame
        if not (len(inputs) and reading.names):
            raise GlassnetError(
                f"Found {len(inputs)} sample(s) and {len(reading.names)} feature(s), so there is nothing to learn."
            )
        notes.add(reading.notes)
        examples = Examples(
            inputs,
            *self._encode_targets(y, len(inputs)),
            weights=checks.as_row_weights(sample_weight, len(inputs)),
            groups=None if groups is None else as_groups(_column(inputs, reading, groups)),
            time=None if time is None else as_time(_column(inputs, reading, time)),
        )
        labels = examples.targets if examples.classes is None else examples.classes[examples.targets]
        answers = [as_series(values).alias(names[n] if names else "y") for n, values in enumerate(labels.T)]
        if options.missing and len(rows := labelled_rows(answers, options.missing)) < len(examples):
            notes.add(unlabelled_notes(len(examples) - len(rows)))
            examples, answers = examples.take(rows), [values[rows] for values in answers]
        examples = examples.without_absent_classes()
        targets = [
            Column(values.name, kind_of(values), markers=options.missing) for values in answers if names
        ]
        # New groups are the point, so their names are no help.
        ignored = (
            [find_column(groups, reading.names)] if isinstance(groups, str) and len(reading.names) > 1 else []
        )
        schema = survey(
            examples,
            reading,
            targets,
            notes,
            ignored,
            time=None if time is None else time if isinstance(time, str) else "time",
            model="table" if self.network is None else "mlp",
            exposure=None if exposure is None else find_column(str(exposure), reading.names),
        )
        used = [reading.frame[column.name] for column in schema.columns]
        notes.add(marker_doubts([*used, *answers], reading.declared))
        return schema.without_slips(examples, reading.place), schema, len(inputs)

    def _aim(self) -> Aim:
        return Aim()

    def _decision_rule(self) -> DecisionRule:
        return DecisionRule()

    def _keep_held_out(self, held_out: HeldOut, rows: int) -> None:
        outputs = self._model.probabilities(held_out.by_table_row(rows))
        self.held_out_predictions_ = outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def _seeded_network(self, seed: int) -> Estimator:
        if not isinstance(self.network, getattr(glassnet, self._network_class)):
            raise GlassnetError(f"The network of a {type(self).__name__} must be an {self._network_class}.")
        own = {"random_state": seed, "n_jobs": self.n_jobs}
        return clone(self.network).set_params(
            **{key: own[key] for key in own if getattr(self.network, key) is None}
        )

    def _encode_targets(self, y: Any, rows: int) -> tuple[Array, Array | None]:
        """Return the values or class numbers, and the classes."""
        raise NotImplementedError

    def _targets_like(self, classes: Array | None, count: int, y: Any, rows: int) -> Array:
        targets, labels = self._encode_targets(y, rows)
        if classes is not None and labels is not None:
            return known_class_numbers(as_series(labels[targets[:, 0]]), classes)[:, None]
        if targets.shape[1] != count:
            raise GlassnetError(f"Expected {count} target(s), but got {targets.shape[1]}.")
        return targets

    def _take(self, model: FittedModel) -> None:
        super()._take(model)
        assert model.origin is not None
        for name in "network_", "held_out_predictions_":
            self.__dict__.pop(name, None)
        self.n_features_in_, self.n_members_ = len(model.origin.inputs), len(model.networks())
        if model.named:
            self.feature_names_in_ = np.array(model.origin.inputs, dtype=object)
        self.seed_ = model.settings["random_state"]
        self.loss_curve_, self.validation_loss_curve_ = model.curves.training, model.curves.validation

    def _describe(self) -> FittedModel:
        model, fitted = super()._describe(), self._model.settings
        as_trained = {"random_state": self.seed_, "network": fitted.get("network")}
        return replace(model, settings=model.settings | as_trained)

    @classmethod
    def _from_description(cls, model: FittedModel) -> Self:
        table = super()._from_description(model)
        if table.network is not None:
            table.network = getattr(glassnet, cls._network_class)(**table.network)
        return table

    def _outputs(self, X: Any) -> Array:
        with self._noticing(X) as novelty:
            return self._predictor.outputs(X, novelty, self.n_jobs)

    @contextmanager
    def _noticing(self, X: Any) -> Iterator[Novelty]:
        self._fitted()
        try:
            yield (novelty := Novelty())
        except ColumnCountError:
            raise GlassnetError(  # In scikit-learn's words.
                f"X has {as_frame(X).width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            ) from None
        self._predictor.warn(novelty)

    def _subject(self, X: Any, y: Any, member: int) -> Subject:
        checks.check_settings("trace", {"member": member}, member=checks.whole(0, self.n_members_ - 1))
        model, raw = self._model, self._predictor.encoder.encode(X)
        network = model.networks()[member]
        targets = self._targets_like(model.classes, network.sizes[-1], y, len(raw))
        return Subject(
            network, as_data(network.architecture.dtype, *model.as_network_sees(raw, targets, member))
        )


def _column(inputs: pl.DataFrame | Array, reading: Reading, values: Any) -> pl.Series:
    """A column of the inputs by its name, or else the values themselves."""
    if isinstance(values, str):
        name = find_column(values, reading.names)
        return (
            inputs[name]
            if isinstance(inputs, pl.DataFrame)
            else pl.Series(name, inputs[:, reading.names.index(name)])
        )
    require_rows(len(inputs), len(values))
    return read_frame(as_series(values).alias("given").to_frame()).frame.to_series()


def _names(y: Any) -> tuple[str, ...]:
    names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    return tuple(names) if all(isinstance(name, str) and name for name in names) else ()
