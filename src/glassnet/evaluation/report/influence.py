"""The report's account of which columns matter, and how."""

import math

from glassnet.evaluation.importance import Importance, permutation_importance
from glassnet.evaluation.markup import Html, join, paragraph, section, table, tag
from glassnet.evaluation.probe import Probe
from glassnet.evaluation.report.effects import effects
from glassnet.text import number

_FEWEST_ROWS = 5
_MOST_BARS = 15
_NEGLIGIBLE = 0.01  # Of the largest importance.


def influence(probe: Probe) -> Html:
    title = "Which columns matter"
    if len(probe.raw) < _FEWEST_ROWS:
        return section(title, paragraph(f"Measuring this takes at least {_FEWEST_ROWS} rows."))
    importance = permutation_importance(probe)
    largest = max(importance.rises.values())
    if not 1e-6 * importance.error < largest < math.inf:
        return section(title, paragraph("None: shuffling a column does not make the predictions worse."))
    ranked = [index for index, rise in importance.rises.items() if rise > _NEGLIGIBLE * largest]
    return join([section(title, *_bars(probe, importance, largest)), effects(probe, ranked)])


def _bars(probe: Probe, importance: Importance, largest: float) -> list[Html]:
    columns, error = probe.model.columns, "RMSE" if probe.model.task == "regression" else "Brier score"
    decimals = max(2 - math.floor(math.log10(largest)), 0)
    rows = [
        [
            columns[index].name,
            tag("span", style=f"width:{max(rise, 0) / largest:.1%}"),
            f"{rise:+z,.{decimals}f}" if 1e-5 < largest < 1e9 else f"{rise:+.1e}",
        ]
        for index, rise in list(importance.rises.items())[:_MOST_BARS]
    ]
    unit = ", in standard deviations of each target" * bool((probe.units != 1).any())
    whose = "training rows" if probe.is_training else "rows of this table"
    caveat = " A column that the model merely memorised can look useful. For unseen rows, ask evaluate for a report."
    more = f" These are the top {len(rows)} of {len(columns):,} columns." * (len(rows) < len(columns))
    return [
        paragraph(
            f"Each column was shuffled in turn. The more the {error} rises, the more the model relies on that column "
            f"(permutation importance).{more}"
        ),
        table([["column", "", "rise"], *rows], left=2, style="bars"),
        paragraph(
            f"Measured on {importance.rows:,} {whose}, where with nothing shuffled the {error} is "
            f"{number(importance.error)}{unit}. Columns that say the same thing share their importance.",
            caveat * probe.is_training,
        ),
    ]
