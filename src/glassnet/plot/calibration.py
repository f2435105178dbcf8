"""Whether probabilities mean what they say."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from glassnet.arrays import Array
from glassnet.plot.canvas import BLUE, GREY, axes, label

_BINS = 10


def calibration(probabilities: Array, came_true: Array, ax: Axes | None = None) -> Axes:
    """Plot how often events came true against the probabilities that they were given, with 95% intervals.

    Parameters
    ----------
    probabilities : ndarray of shape (rows,)
        The probability given to each event.
    came_true : ndarray of bool, of shape (rows,)
        Whether it happened.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> from glassnet import plot
    >>> ax = plot.calibration(np.array([0.75, 0.75]), np.array([True, False]), ax=plot.detached_axes())
    >>> ax.collections[-1].get_offsets().tolist()
    [[0.75, 0.5]]
    """
    ax, highest = axes(ax), float(probabilities.max())
    top = highest if 0 < highest < 0.5 else 1.0  # A rare event may never be given much of a chance.
    bins = np.minimum(probabilities / top * _BINS, _BINS - 1).astype(int)
    rows, *sums = (np.bincount(bins, values) for values in (None, probabilities, came_true))
    predicted, observed = (total[rows > 0] / rows[rows > 0] for total in sums)
    rows = rows[rows > 0]
    # Wilson's interval, which stays honest for a few rows and at 0 or 1.
    centre = (rows * observed + 2) / (rows + 4)
    reach = 2 * np.sqrt(rows * observed * (1 - observed) + 1) / (rows + 4)
    ax.plot([0, top], [0, top], "--", color=GREY, label="honest probabilities")
    ax.vlines(predicted, centre - reach, centre + reach, color=BLUE, alpha=0.35)
    ax.scatter(predicted, observed, 14 + 70 * rows / rows.max(), BLUE, label="groups of rows", zorder=3)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PercentFormatter(1.0))
    return label(ax, "Calibration", "probability given", "how often it came true")
