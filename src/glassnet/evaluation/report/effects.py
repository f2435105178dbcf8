"""The report's account of how each column moves the predictions. Users' text stays out of the pictures."""

import calendar
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from glassnet import plot
from glassnet.arrays import Array
from glassnet.evaluation.dependence import Calendar, Curve, Levels, over_amounts, over_dates, over_levels
from glassnet.evaluation.markup import Html, join, paragraph, section, table, tag
from glassnet.evaluation.probe import Probe
from glassnet.evaluation.report.figures import figure, side_by_side
from glassnet.model.columns import Column
from glassnet.model.explanation import event_name
from glassnet.plot.canvas import COLOURS
from glassnet.text import count, number, printable, width

_MOST_COLUMNS, _MOST_CURVES, _MOST_LEVELS, _MOST_TEXTS, _LONGEST_TEXT = 6, 5, 30, 10, 240
_SHORT_LABEL = 28
_FLAT = 0.05  # Of the largest part of a date's effect.
_CYCLES = {
    "month": ("season", [name[0] for name in calendar.month_abbr[1:]]),
    "weekday": ("day of the week", list(calendar.day_abbr)),
    "hour": ("hour of the day", [str(hour) * (hour % 3 == 0) for hour in range(24)]),
}

Effect = Curve | Levels | Calendar


@dataclass(frozen=True)
class _Scale:
    """What all the columns' plots share."""

    measure: str
    unit: str  # For an axis.
    outputs: dict[str, int]  # Those that are drawn, by name.
    shift: Array
    units: Array
    low: float = 0.0
    high: float = 1.0

    def of(self, means: Array) -> Array:
        return ((means - self.shift) / self.units)[:, list(self.outputs.values())]

    def shown(self, value: float) -> str:
        if self.unit == "probability":
            return f"{value:.{0 if self.high - self.low > 0.2 else 1}%}"
        step = self.high - self.low or 1.0
        return number(
            value, int(np.clip(np.log10(max(abs(self.low), abs(self.high), step) / step) + 3.5, 3, 9))
        )


def effects(probe: Probe, ranked: list[int]) -> Html:
    """`ranked` are the columns that matter, most first."""
    found = {index: _effect(probe, index) for index in ranked[:_MOST_COLUMNS]}
    scale = _scale(probe, [means for effect in found.values() for means in _all_means(effect)])
    plots, tables, wide_tables = list[Html](), list[Html](), list[Html]()
    for index, effect in found.items():
        column = probe.model.columns[index]
        if isinstance(effect, Levels):
            is_wide = max(map(width, effect.labels)) > _SHORT_LABEL or len(scale.outputs) > 1
            (wide_tables if is_wide else tables).append(_levels(column, effect, scale))
        elif isinstance(effect, Calendar):
            plots += _calendar(column, effect, scale)
        else:
            plots.append(figure(_axes(column, effect, scale), title=column.name))
    rows = "training rows" if probe.is_training else "this table's rows"
    words = (
        f"The average {scale.measure}, for a sample of {rows}, as one column is varied and the others stay as they "
        "are (partial dependence). All share one scale. They show what the model does, not what causes what."
    )
    left_out = [
        f"These are the top {len(found)} of the {len(ranked)} columns that matter."
        * (len(found) < len(ranked)),
        f"Only the {len(scale.outputs)} of {len(probe.output_names):,} outputs that move most are drawn."
        * (len(probe.output_names) > _MOST_CURVES),
        f"Rows are counted among {len(probe.raw):,}." * bool(tables or wide_tables),
        "A curve over many values leaves out the lowest and highest 2% of the rows."
        * any(isinstance(effect, Curve) for effect in found.values()),
    ]
    return section(
        "How they matter",
        paragraph(" ".join(filter(None, [words, *left_out]))),
        _key(scale) if plots and len(scale.outputs) > 1 else "",
        side_by_side(*plots, style="many"),
        side_by_side(*tables),
        side_by_side(*wide_tables, style="stack"),
    )


def _effect(probe: Probe, index: int) -> Effect:
    kind = probe.model.columns[index].kind
    study = over_dates if kind == "date" else over_amounts if kind in ("number", "time") else over_levels
    return study(probe, index)


def _all_means(effect: Effect) -> list[Array]:
    parts = [effect.trend, *effect.cycles.values()] if isinstance(effect, Calendar) else [effect]
    return [part.means for part in parts]


def _scale(probe: Probe, means: list[Array]) -> _Scale:
    names, shift = probe.output_names, np.zeros(len(probe.units))
    movement = np.sum([np.ptp(each, axis=0) for each in means], axis=0) / probe.units
    drawn = np.sort(np.argsort(-movement)[:_MOST_CURVES]).tolist()
    measure = unit = "probability"
    if probe.model.task == "classification" and len(names) == 2:
        drawn = [probe.rarer_class]
        measure = f"probability of {event_name(probe.model, names[probe.rarer_class])}"
    elif probe.model.task == "regression" and len(names) == 1:
        measure, unit = f"prediction of {names[0]}", "prediction"
    elif probe.model.task == "regression":
        measure = "prediction of each target, in standard deviations from its mean"
        unit = "standard deviations"
        shift = probe.actual.mean(axis=0)
    scale = _Scale(measure, unit, {names[output]: output for output in drawn}, shift, probe.units)
    values = scale.of(np.vstack(means))
    return replace(scale, low=values.min(), high=values.max())


def _key(scale: _Scale) -> Html:
    entries = zip(scale.outputs, COLOURS, "●▲■◆▼", strict=False)
    parts = (
        tag("span", tag("b", mark, style=f"color:{colour}"), " ", name) for name, colour, mark in entries
    )
    return tag("p", *parts, class_="key")


def _axes(column: Column, curve: Curve, scale: _Scale) -> Axes:
    ax, margin = plot.detached_axes((3.8, 2.6)), 0.06 * (scale.high - scale.low) or 0.5
    lines = {str(place): line for place, line in enumerate(scale.of(curve.means).T)}
    plot.dependence(replace(column, name=""), curve.values, lines, scale.unit, ax)
    if legend := ax.get_legend():
        legend.remove()
    ax.set_ylim(scale.low - margin, scale.high + margin)
    if scale.unit == "probability":
        ax.yaxis.set_major_formatter(PercentFormatter(1.0, 0 if scale.high - scale.low > 0.1 else None))
    return ax


def _calendar(column: Column, effect: Calendar, scale: _Scale) -> list[Html]:
    sizes = [np.ptp(scale.of(means), axis=0).max() for means in _all_means(effect)]
    cycles, flat = [], []
    for (cycle, curve), size in zip(effect.cycles.items(), sizes[1:], strict=True):
        name, ticks = _CYCLES[cycle]
        if size < _FLAT * max(sizes):
            flat.append(f"the {name}")
            continue
        (ax := _axes(Column(""), curve, scale)).set_xticks(range(len(ticks)), ticks)
        cycles.append(figure(ax, title=f"{column.name}: {name}"))
    caption = f"Hardly any effect comes from {' or '.join(flat)}." * bool(flat)
    title = f"{column.name}: trend" if effect.cycles else column.name
    return [figure(_axes(column, effect.trend, scale), caption, title), *cycles]


def _levels(column: Column, levels: Levels, scale: _Scale) -> Html:
    """From the highest to the lowest. Of too many, those in the middle go."""
    values, is_text = scale.of(levels.means), column.kind == "text"
    order = np.argsort(-values[:, np.ptp(values, axis=0).argmax()], kind="stable").tolist()
    half, noun = (_MOST_TEXTS if is_text else _MOST_LEVELS) // 2, "text" if is_text else "level"

    def marked(value: float, colour: str) -> Html:
        at = (value - scale.low) / (scale.high - scale.low or 1.0)
        dot = tag("span", tag("span", style=f"left:{at:.1%};background:{colour}"), class_="track")
        return tag("div", dot, tag("span", scale.shown(value)), class_="marked")

    rows = [
        [
            printable(levels.labels[place], _LONGEST_TEXT if is_text else None),
            f"{levels.rows[place]:,}",
            *map(marked, values[place], COLOURS),
        ]
        for place in (order if len(order) <= 2 * half else order[:half] + order[-half:])
    ]
    if (between := len(order) - len(rows)) > 0:
        rows.insert(half, [tag("em", f"{count(between, noun)} in between"), *[""] * (1 + len(scale.outputs))])
    untried = f"Only {len(order):,} of {count(levels.total, noun)} were tried, the commonest first."
    header = [noun, "rows", *(scale.outputs if len(scale.outputs) > 1 else [scale.unit])]
    parts = (
        tag("h3", column.name),
        table([header, *rows], style="levels" + " alone" * (len(scale.outputs) == 1)),
    )
    return tag("div", join(parts), tag("small", untried) if len(order) < levels.total else "")
