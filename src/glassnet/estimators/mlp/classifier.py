"""MLPClassifier."""

from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target, unique_labels

from glassnet import checks
from glassnet.arrays import Array
from glassnet.estimators.base import as_labels, require_rows
from glassnet.estimators.mlp.base import BaseMLP
from glassnet.estimators.mlp.settings import RULES
from glassnet.model.fitted import FittedModel
from glassnet.network import Network


class MLPClassifier(ClassifierMixin, BaseMLP):
    """scikit-learn's MLPClassifier, on glassnet's engine. Its parameters up to `max_fun` mean what they do there.

    scale : "auto" standardises the columns that are not of ordinary size; True all of them; False none.
    dropout : The share of hidden units silenced in each training row.
    clip_norm : The largest norm that a step's gradient may have.
    stopping_metric : What early stopping watches: "auto", "loss", "score", or a scikit-learn scorer or its
        name.
    callbacks : Functions called with the estimator after each iteration. One that returns True stops
        training.
    n_jobs : The most threads to use; by default, every core. It never changes the result.
    class_weight : "balanced", or a dict of weights by label.
    """

    _rules: ClassVar[dict[str, checks.Rule]] = RULES | {
        "class_weight": checks.NONE
        | checks.one_of("balanced")
        | checks.Rule("a dict", lambda x: isinstance(x, dict | list))
    }

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: Any = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 0.0001,
        verbose: int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        scale: bool | str = "auto",
        dropout: float = 0.0,
        clip_norm: float | None = None,
        stopping_metric: Any = "auto",
        callbacks: Any = None,
        n_jobs: int | None = None,
        class_weight: Any = None,
    ) -> None:
        self._keep_settings(locals())

    @available_if(BaseMLP._is_stochastic)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one epoch. The first call needs all the `classes` that will ever come."""
        if classes is None and not hasattr(self, "classes_"):
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if not hasattr(self, "classes_"):
            self.classes_ = unique_labels(classes)
        elif classes is not None and not np.array_equal(self.classes_, np.unique(classes)):
            raise ValueError(
                f"`classes={classes!r}` is not the same as on last call to partial_fit, was: "
                f"{self.classes_!r}"
            )
        return self._fit(X, y, sample_weight, None, incremental=True)

    def predict_proba(self, X: Any) -> Array:
        outputs = self._outputs(X)
        return self._model.probabilities(outputs)

    def predict_log_proba(self, X: Any) -> Array:
        return np.log(self.predict_proba(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _targets(self, y: Any, rows: int, fresh: bool, incremental: bool) -> tuple[Array, int]:
        self._require_targets(y)
        y = y.toarray() if scipy.sparse.issparse(y) else np.asarray(y)
        is_multilabel = y.ndim == 2 and y.shape[1] > 1
        if fresh:
            self.out_activation_ = "logistic" if is_multilabel else "softmax"
        elif is_multilabel != (self._model.task == "multilabel"):
            raise ValueError(
                f"y has shape {y.shape}, which does not suit a model fitted for {self._model.task}."
            )
        if is_multilabel:
            if type_of_target(y, "y") != "multilabel-indicator":
                raise ValueError(
                    "Multioutput target data is not supported: a two-dimensional y must hold 0 and 1."
                )
            require_rows(rows, len(y))
            self.classes_ = np.arange(y.shape[1]) if fresh else self.classes_
            return y > 0, y.shape[1]

        labels, codes = as_labels(y, rows)
        if fresh and not incremental:
            self.classes_ = labels
        elif not incremental and not np.array_equal(labels, self.classes_):
            raise ValueError(
                "warm_start can only be used where `y` has the same classes as in the previous call to fit. "
                f"Previously got {self.classes_}, `y` has {labels}"
            )
        else:
            places = {label: place for place, label in enumerate(self.classes_.tolist())}
            if not places.keys() >= set(labels.tolist()):
                raise ValueError(
                    f"`y` has classes not in `self.classes_`. `self.classes_` has {self.classes_}. "
                    f"'y' has {labels}."
                )
            codes = np.array([places[label] for label in labels.tolist()])[codes]
        return codes[:, None], len(self.classes_) if len(self.classes_) > 2 else 1

    def _weigh(self, targets: Array, weights: Array | None, incremental: bool) -> Array | None:
        if self.class_weight is None:
            return weights
        if self.class_weight == "balanced" and incremental:
            raise ValueError(
                "partial_fit sees too few rows for class_weight='balanced'. Pass a dict of weights."
            )
        if targets.shape[1] > 1:
            by_class = compute_sample_weight(self.class_weight, targets.astype(int))
        else:
            present, codes = np.unique(targets[:, 0], return_inverse=True)
            classes = self.classes_[present] if self.class_weight == "balanced" else self.classes_
            table = compute_class_weight(
                self.class_weight, classes=classes, y=self.classes_[targets[:, 0]], sample_weight=weights
            )
            by_class = table[codes if self.class_weight == "balanced" else targets[:, 0]]
        return checks.as_row_weights(by_class if weights is None else by_class * weights, len(targets))

    def _loss(self, outputs: int) -> tuple[str, float | None]:
        is_softmax = outputs > 1 and getattr(self, "out_activation_", "softmax") == "softmax"
        return "cross_entropy" if is_softmax else "binary_cross_entropy", None

    def _new_description(self, network: Network, operations: tuple[Any, ...]) -> FittedModel:
        outputs = network.sizes[-1]
        is_multilabel = outputs > 1 and network.output_activation == "logistic"
        classes = np.asarray(getattr(self, "classes_", np.arange(max(outputs, 2))))
        return self._new_model(
            task="multilabel" if is_multilabel else "classification", operations=operations, classes=classes
        )
