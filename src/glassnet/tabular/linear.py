"""A linear member: ridge regression, with the penalty that predicts left-out rows best."""

import numpy as np

from glassnet.arrays import Array
from glassnet.network import Network

_PENALTIES = np.geomspace(1e-7, 1e2, 19)  # For each row.
_SHARPNESSES = np.geomspace(1, 64, 19)


def fit_linear(
    inputs: Array, ideal: Array, weights: Array, folds: Array | None, shares: Array | None
) -> tuple[Network, Array]:
    """Return the network, and each row's outputs from a fit without that row or, given `folds`, without its fold.

    With the classes' `shares`, `ideal` holds one-hot classes, and the regression is then sharpened into logits.
    """
    slopes, intercepts, unseen = _ridge(inputs, ideal, weights / weights.mean(), folds)
    if shares is None:
        return Network([len(slopes), len(intercepts)], weights=[slopes], biases=[intercepts], seed=0), unseen

    prior = np.log(shares + 1e-12)

    def probabilities(sharpness: float) -> Array:
        logits = prior + sharpness * (unseen - shares)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    # As in Platt's scaling, a little doubt of each label keeps classes that part cleanly from infinite confidence.
    doubted = (len(ideal) * ideal + 1) / (len(ideal) + len(shares))
    sharpness = max(
        _SHARPNESSES,
        key=lambda each: weights @ np.sum(doubted * np.log(probabilities(each) + 1e-300), axis=1),
    )
    slopes, intercepts = sharpness * slopes, prior + sharpness * (intercepts - shares)
    outputs = probabilities(sharpness)
    if len(shares) == 2:  # One output stands for two classes.
        slopes, intercepts, outputs = np.diff(slopes), np.diff(intercepts), outputs[:, 1:]
    loss = "cross_entropy" if len(shares) > 2 else "binary_cross_entropy"
    sizes = [len(slopes), len(intercepts)]
    return Network(sizes, loss=loss, weights=[slopes], biases=[intercepts], seed=0), outputs


def _ridge(inputs: Array, ideal: Array, weights: Array, folds: Array | None) -> tuple[Array, Array, Array]:
    """One decomposition serves every penalty. With H as the hat matrix, rows that are left out miss by (I - H)⁻¹·r."""
    rows, roots = len(inputs), np.sqrt(weights)[:, None]
    centre, mean = weights @ inputs / rows, weights @ ideal / rows
    X, y = roots * (inputs - centre), roots * (ideal - mean)
    is_wide = X.shape[1] > rows
    squares, vectors = np.linalg.eigh(X @ X.T if is_wide else X.T @ X)
    is_kept = squares > 1e-12 * squares[-1]
    squares, vectors = squares[is_kept], vectors[:, is_kept]
    basis = vectors if is_wide else X @ (vectors / np.sqrt(squares))
    along, kept = basis.T @ y, squares / (squares + rows * _PENALTIES[:, None])

    leverages = basis**2 @ kept.T + weights[:, None] / rows
    misses = [
        (y - basis @ (share[:, None] * along)) / np.maximum(1 - own, 1e-9)[:, None]
        for share, own in zip(kept, leverages.T, strict=True)
    ]
    best = int(np.argmin([np.sum(each**2) for each in misses]))
    fitted, missed = kept[best, :, None] * along, misses[best]
    for fold in () if folds is None else np.unique(folds):
        part = folds == fold
        hat = basis[part] * kept[best] @ basis[part].T + roots[part] @ roots[part].T / rows
        missed[part] = np.linalg.solve((1 + 1e-9) * np.eye(len(hat)) - hat, y[part] - basis[part] @ fitted)
    slopes = X.T @ (basis @ (fitted / squares[:, None]))
    return slopes, mean - centre @ slopes, ideal - missed / roots
