"""TableClassifier."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin

import glassnet
from glassnet import checks
from glassnet.arrays import Array
from glassnet.estimators.inputs import as_labels
from glassnet.estimators.table.base import BaseTable
from glassnet.model.columns import Kind
from glassnet.model.fitted import FittedModel
from glassnet.tabular.decisions import CLASS_WEIGHT, THRESHOLD, ClassWeight, DecisionRule, Threshold
from glassnet.tabular.distillation import Distill
from glassnet.tabular.sizing import Preset


class TableClassifier(ClassifierMixin, BaseTable):
    """A small network that takes a raw table. An ensemble teaches it, and nothing needs tuning.

    Parameters
    ----------
    preset : {"fast", "default", "best"}
        Time against accuracy.
    types : dict, optional
        "number", "category", "text", "boolean", "date" or "time", for some of the columns.
    missing : list, optional
        More markers of missing values, such as -999. The model, its file and its exports all keep them.
    threshold : float or {"f1", "balanced_accuracy", "accuracy", "mcc"}, optional
        With two classes, the probability from which `classes_[1]` is predicted, or a score that it should maximise
        on held-out rows. It takes the place of `class_weight`.
    class_weight : "balanced" or dict, optional
        What it costs to miss each class. Like `threshold`, it changes the decisions and leaves the probabilities true.
    distill : "auto" or bool
        Whether the model is one network that the ensemble has taught. By default it is, unless that falls short.
    network : MLPClassifier, optional
        One plain network to train on one-hot inputs, in place of the ensemble.
    time_limit : float, optional
        Seconds. The ensemble's training is shortened to fit, and a seed then no longer fixes the result.
    random_state : int or RandomState, optional
    n_jobs : int, optional
        The most threads to use; by default, every core. It never changes the result.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray
    held_out_scores_, baseline_scores_ : dict
        The scores on rows that training did not see, and those of ignoring the inputs.
    linear_scores_ : dict or None
        Those of a linear model.
    scores_on_new_ : dict
        By column, the scores on later rows, and on new values of an entity that accuracy rests on, where they apply.
    held_out_predictions_ : ndarray of shape (rows, classes)
        Each training row's probabilities from networks that did not train on it, or NaN if all did. With `X_val`,
        those of its rows. A model file does not keep them.
    threshold_ : float or None
        With two classes, the threshold in use.
    scores_by_threshold_ : dict
        With two classes: the share of held-out rows that other thresholds would flag, with precision, recall and F1.
    notes_ : list of str
        What `fit` found in the data. Each was also a DataWarning.
    left_out_ : dict
        Why each unused column was left out.
    loss_curve_, validation_loss_curve_ : list of float
    n_members_, n_features_in_, seed_ : int
    feature_names_in_ : ndarray

    Examples
    --------
    >>> import glassnet
    >>> penguins = glassnet.read_table("examples/penguins.csv")
    >>> model = glassnet.TableClassifier(random_state=0).fit(penguins.drop("species"), penguins["species"])
    >>> model.predict(penguins[0]).tolist()
    ['Adelie']
    """

    _network_class = "MLPClassifier"
    _rules: ClassVar[dict[str, checks.Rule]] = BaseTable._rules | {
        "threshold": checks.NONE | THRESHOLD,
        "class_weight": checks.NONE | CLASS_WEIGHT,
    }

    def __init__(
        self,
        preset: Preset = "default",
        *,
        types: Mapping[str, Kind] | None = None,
        missing: Sequence[str | float] | None = None,
        threshold: Threshold | None = None,
        class_weight: ClassWeight | None = None,
        distill: Distill = "auto",
        network: "glassnet.MLPClassifier | None" = None,
        time_limit: float | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep_settings(locals())

    def predict_proba(self, X: Any) -> Array:
        """Give each class's probability.

        Parameters
        ----------
        X : table

        Returns
        -------
        ndarray of shape (rows, classes), in the order of `classes_`

        Examples
        --------
        >>> import glassnet
        >>> model = glassnet.TableClassifier("fast", random_state=0).fit({"x": [1, 2, 8, 9] * 9}, list("aabb") * 9)
        >>> model.predict_proba({"x": 1}).round(1).tolist()
        [[1.0, 0.0]]
        """
        outputs = self._outputs(X)
        return self._model.probabilities(outputs)

    def _decision_rule(self) -> DecisionRule:
        return DecisionRule(self.threshold, self.class_weight)

    def _take(self, model: FittedModel) -> None:
        super()._take(model)
        self.threshold_ = model.threshold
        self.scores_by_threshold_ = model.held_out.by_threshold if model.held_out else {}

    def _encode_targets(self, y: Any, rows: int) -> tuple[Array, Array | None]:
        classes, codes = as_labels(y, rows)
        return codes[:, None], classes
