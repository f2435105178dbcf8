"""MLPClassifier."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
import scipy.sparse
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target, unique_labels

from glassnet import checks
from glassnet.arrays import Array
from glassnet.estimators.inputs import as_labels, require_rows
from glassnet.estimators.mlp.base import BaseMLP
from glassnet.estimators.mlp.settings import RULES, Activation, Callback
from glassnet.model.fitted import FittedModel, Operation
from glassnet.network import Network
from glassnet.training.settings import Precision, Schedule


class MLPClassifier(ClassifierMixin, BaseMLP):
    """A multilayer perceptron for classes: a drop-in for scikit-learn's, on glassnet's engine.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(100,)
        The units in each hidden layer.
    activation : {"relu", "tanh", "logistic", "identity", "leaky_relu", "silu", "gelu"}, default="relu"
        The hidden layers' function, or a list with one for each layer.
    solver : {"adam", "sgd", "muon", "lbfgs"}, default="adam"
        "muon" is `glassnet.Muon`: its steps cost more than Adam's, and it often needs fewer.
        "lbfgs" uses all the rows in each step, which suits small data.
    alpha : float, default=0.0001
        The strength of the L2 penalty, which is divided by the rows in a batch.
    batch_size : int or "auto", default="auto"
        The rows in one step of "adam", "sgd" or "muon". "auto" is 200, or all if there are fewer.
    learning_rate : {"constant", "invscaling", "adaptive"}, default="constant"
        The schedule of "sgd". "adaptive" divides the rate by 5 whenever training stalls.
    learning_rate_init : float, default=0.001
        The first rate of "adam", "sgd" or "muon".
    power_t : float, default=0.5
        "invscaling" divides the rate by (rows seen + 1) to this power.
    max_iter : int, default=200
        The most iterations. For "adam", "sgd" and "muon", an iteration is an epoch.
    shuffle : bool, default=True
        Whether each epoch visits the rows in a new order.
    random_state : int or RandomState, optional
        Seeds the first weights, the validation split, the shuffles and dropout.
    tol : float, default=0.0001
        The least change that counts as an improvement. "lbfgs" stops at a gradient this small.
    verbose : bool, default=False
        Print each iteration's loss, and show a progress bar.
    warm_start : bool, default=False
        Whether `fit` goes on from the last fit.
    momentum : float, default=0.9
        The share of its velocity that "sgd" or "muon" keeps.
    nesterovs_momentum : bool, default=True
        Whether the momentum of "sgd" is Nesterov's. That of "muon" always is.
    early_stopping : bool, default=False
        Stop when validation rows stop improving, and keep the best weights. "lbfgs" needs `X_val` for it.
    validation_fraction : float, default=0.1
        The share of rows that early stopping sets aside, unless `fit` is given `X_val`.
    beta_1, beta_2, epsilon : float, default=0.9, 0.999, 1e-8
        Adam's two decay rates, and the guard in its denominator.
    n_iter_no_change : int, default=10
        Training stops after more iterations than this without improvement.
    max_fun : int, default=15000
        The most evaluations of the loss by "lbfgs".
    scale : "auto" or bool, default="auto"
        "auto" standardises the columns that are not of ordinary size, True all of them, and False none.
    dropout : float, default=0
        The share of hidden units silenced in each training row, under "adam", "sgd" or "muon".
    clip_norm : float, optional
        A longer gradient is scaled down to this norm, under "adam", "sgd" or "muon".
    stopping_metric : {"auto", "loss", "score"}, or a scikit-learn scorer or its name, default="auto"
        What early stopping watches. "auto" is accuracy, and also waits while the loss falls.
    callbacks : callable or list of callable, optional
        Called with the estimator after each iteration. One that returns True stops training.
    n_jobs : int, optional
        The most threads to use; by default, every core. It never changes the result.
    precision : {"float32", "bfloat16"}, optional
        By default that of X. Either makes a float32 network. Under "adam", "sgd" or "muon", "bfloat16" also rounds
        the operands of its larger matrix products, which is faster on a CPU with AVX-512 BF16. Others use float32.
    class_weight : "balanced" or dict, optional
        Weights by label; for multilabel y, a list of dicts. "balanced" gives each class the same total.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of `predict_proba`'s columns.
    coefs_, intercepts_ : list of ndarray
        Each layer's (inputs, units) weights and its biases, for unscaled data. Edits take effect.
    loss_, best_loss_ : float
        The last training loss, and the lowest. Under early stopping, `best_loss_` is None.
    loss_curve_ : list of float
        The training loss of each iteration.
    validation_scores_, validation_loss_curve_ : list of float or None
        The score and loss of the validation rows after each iteration, if there are any.
    best_validation_score_ : float or None
        The score of the best iteration.
    n_iter_, t_ : int
        The iterations of the last call, and the rows trained on in all.
    n_features_in_, n_layers_, n_outputs_ : int
        The network's shape. The inputs count as a layer.
    feature_names_in_ : ndarray of str
        The columns' names, if X had them.
    out_activation_ : str
        The output layer's function.

    Examples
    --------
    >>> from glassnet import MLPClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> mlp = MLPClassifier(hidden_layer_sizes=16, solver="lbfgs", random_state=0).fit(X, y)
    >>> mlp.predict([[0, 1], [1, 1]]).tolist()
    ['differ', 'same']
    """

    _rules: ClassVar[dict[str, checks.Rule]] = RULES | {
        "class_weight": checks.NONE
        | checks.one_of("balanced")
        | checks.Rule("a dict", lambda x: isinstance(x, dict | list))
    }

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: Activation | Sequence[Activation] = "relu",
        *,
        solver: Literal["adam", "sgd", "muon", "lbfgs"] = "adam",
        alpha: float = 0.0001,
        batch_size: int | Literal["auto"] = "auto",
        learning_rate: Schedule = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = None,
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
        scale: bool | Literal["auto"] = "auto",
        dropout: float = 0.0,
        clip_norm: float | None = None,
        stopping_metric: str | Callable[..., float] = "auto",
        callbacks: Callback | Sequence[Callback] | None = None,
        n_jobs: int | None = None,
        precision: Precision | None = None,
        class_weight: Literal["balanced"] | dict[Any, float] | list[dict[Any, float]] | None = None,
    ) -> None:
        self._keep_settings(locals())

    @available_if(BaseMLP._is_stochastic)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one epoch, going on from any earlier training. It needs the solver "adam", "sgd" or "muon".

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, columns)
            Finite numbers. float32 rows make a float32 network.
        y : array-like of shape (rows,) or (rows, labels)
            Class labels or, for multilabel data, 0 and 1.
        sample_weight : array-like of shape (rows,), optional
            Each row's weight in the loss.
        classes : array-like, optional
            Every label that will ever come. The first call needs it.

        Returns
        -------
        self

        Examples
        --------
        >>> from glassnet import MLPClassifier
        >>> mlp = MLPClassifier().partial_fit([[0], [1]], ["a", "b"], classes=["a", "b", "c"])
        >>> mlp.partial_fit([[2]], ["c"]).t_
        3
        """
        if not hasattr(self, "classes_"):
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            self.classes_ = unique_labels(classes)
        elif classes is not None and not np.array_equal(self.classes_, np.unique(classes)):
            raise ValueError(
                f"`classes={classes!r}` is not the same as on last call to partial_fit, was: "
                f"{self.classes_!r}"
            )
        return self._fit(X, y, sample_weight, None, incremental=True)

    def predict_proba(self, X: Any) -> Array:
        """Predict each class's probability.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, columns)
            Rows with the columns that were trained on.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`. Each row sums to 1, unless the model is multilabel.

        Examples
        --------
        >>> from glassnet import MLPClassifier
        >>> mlp = MLPClassifier(solver="lbfgs", random_state=0).fit([[-1], [1]], ["no", "yes"])
        >>> mlp.predict_proba([[1]]).round(2).tolist()
        [[0.0, 1.0]]
        """
        return self._answers(X, FittedModel.probabilities)

    def predict_log_proba(self, X: Any) -> Array:
        """Predict the natural logarithm of each class's probability.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, columns)
            Rows with the columns that were trained on.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`.

        Examples
        --------
        >>> from glassnet import MLPClassifier
        >>> mlp = MLPClassifier(solver="lbfgs", random_state=0).fit([[-1], [1]], ["no", "yes"])
        >>> (mlp.predict_log_proba([[1]]) > -0.01).tolist()
        [[False, True]]
        """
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

    def _new_description(self, network: Network, operations: tuple[Operation, ...]) -> FittedModel:
        outputs = network.sizes[-1]
        is_multilabel = outputs > 1 and network.output_activation == "logistic"
        classes = np.asarray(getattr(self, "classes_", np.arange(max(outputs, 2))))
        return self._new_model(
            task="multilabel" if is_multilabel else "classification", operations=operations, classes=classes
        )
