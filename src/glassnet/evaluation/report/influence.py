"""The report's account of which columns matter, and how."""

import math

import numpy as np
from matplotlib.ticker import PercentFormatter

from glassnet import plot
from glassnet.arrays import Array
from glassnet.evaluation.importance import Dependence, Importance, partial_dependence, permutation_importance
from glassnet.evaluation.markup import Html, join, paragraph, section, table, tag
from glassnet.evaluation.probe import Probe
from glassnet.evaluation.report.figures import figure, side_by_side
from glassnet.plot.canvas import plain
from glassnet.text import number, printable

_FEWEST_ROWS = 5
_MOST_BARS, _MOST_PLOTS, _MOST_CURVES = 15, 6, 5
_NEGLIGIBLE = 0.01  # Of the largest importance.


def influence(probe: Probe) -> Html:
    title = "Which columns matter"
    if len(probe.raw) < _FEWEST_ROWS:
        return section(title, paragraph(f"Measuring this takes at least {_FEWEST_ROWS} rows."))
    importance = permutation_importance(probe)
    largest = max(importance.rises.values())
    if not 1e-6 * importance.error < largest < math.inf:
        return section(title, paragraph("None: shuffling a column does not make the predictions worse."))
    chosen = [
        index
        for index, rise in importance.rises.items()
        if rise > _NEGLIGIBLE * largest and probe.model.columns[index].kind != "text"
    ]
    bars = section(title, *_bars(probe, importance, largest))
    return join([bars, _dependences(probe, chosen[:_MOST_PLOTS])]) if chosen else bars


def _bars(probe: Probe, importance: Importance, largest: float) -> list[Html]:
    columns, error = probe.model.columns, "RMSE" if probe.model.task == "regression" else "Brier score"
    decimals = max(2 - math.floor(math.log10(largest)), 0)
    rows = [
        [
            printable(columns[index].name, 60),
            tag("span", style=f"width:{max(rise, 0) / largest:.1%}"),
            f"{rise:+z,.{decimals}f}" if 1e-5 < largest < 1e9 else f"{rise:+.1e}",
        ]
        for index, rise in list(importance.rises.items())[:_MOST_BARS]
    ]
    unit = ", in standard deviations of each target" * bool((probe.units != 1).any())
    measured = (
        f"Measured on {importance.rows:,} training rows, so a column that the model merely memorised can look "
        "useful. For unseen rows, ask evaluate for a report."
        if probe.is_training
        else f"Measured on {importance.rows:,} rows of this table."
    )
    more = f" These are the top {len(rows)} of {len(columns):,} columns." * (len(rows) < len(columns))
    return [
        paragraph(
            f"Each column was shuffled in turn. The more the {error} rises, the more the model relies on that column "
            f"(permutation importance). With nothing shuffled, it is {number(importance.error)}{unit}.{more}"
        ),
        table([["column", "", "rise"], *rows], left=2, style="bars"),
        paragraph(f"{measured} Columns that say the same thing share their importance."),
    ]


def _dependences(probe: Probe, chosen: list[int]) -> Html:
    found = {index: partial_dependence(probe, index) for index in chosen}
    measure, curves = _curves(probe, list(found.values()))
    low, high = (extreme([extreme(list(each.values())) for each in curves]) for extreme in (np.min, np.max))
    margin, figures = 0.06 * (high - low) or 0.5, []
    for (index, dependence), each in zip(found.items(), curves, strict=True):
        column = probe.model.columns[index]
        ax = plot.detached_axes((3.8, 2.8 if len(each) == 1 else 3.3))
        plot.dependence(column, dependence.values, each, measure, ax)
        is_sideways = column.kind in ("category", "boolean")
        (ax.set_xlim if is_sideways else ax.set_ylim)(low - margin, high + margin)
        if probe.model.task != "regression":
            axis = ax.xaxis if is_sideways else ax.yaxis
            axis.set_major_formatter(PercentFormatter(1.0, 0 if high - low > 0.1 else None))
        figures.append(figure(ax))
    rows = "training rows" if probe.is_training else "this table's rows"
    some = f" Only the {_MOST_CURVES} curves that move most are drawn." * (
        len(probe.output_names) > _MOST_CURVES
    )
    return section(
        "How they matter",
        paragraph(
            f"The average prediction for {rows} as one column is varied and the others stay as they are (partial "
            f"dependence). The plots share one scale.{some} They show what the model does, not what causes what."
        ),
        side_by_side(*figures, style="many"),
    )


def _curves(probe: Probe, found: list[Dependence]) -> tuple[str, list[dict[str, Array]]]:
    """What the curves measure, and each column's curves by name. A lone curve needs no name."""
    names, means = probe.output_names, [dependence.means for dependence in found]
    if probe.model.task == "classification" and len(names) == 2:
        return f"probability of {plain(names[1], 18)}", [{"": each[:, 1]} for each in means]
    measure = "probability"
    if probe.model.task == "regression":
        if len(names) == 1:
            measure = f"predicted {plain(names[0].removeprefix('the '), 20)}"
            return measure, [{"": each[:, 0]} for each in means]
        measure = "standard deviations from mean"
        means = [(each - probe.actual.mean(axis=0)) / probe.units for each in means]
    movement = np.sum([np.ptp(each, axis=0) for each in means], axis=0)
    shown = np.sort(np.argsort(-movement)[:_MOST_CURVES])
    return measure, [{names[output]: each[:, output] for output in shown} for each in means]
