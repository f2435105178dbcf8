"""The ends of prediction intervals, as ONNX nodes."""

import numpy as np

from glassnet.arrays import Array
from glassnet.exporting.onnx_graph import Graph, Value
from glassnet.exporting.onnx_operations import between, look_up, run, shifted
from glassnet.exporting.reach import PolynomialReach, Reach
from glassnet.model.intervals import NOISE_LIMITS, Intervals, LevelDoubt, TimeDoubt

_AXIS_1 = np.array([1], np.int64)


def with_ends(reach: Reach, node: Graph, values: Value, raw: Value) -> Value:
    """The values, then their intervals' low ends, and then the high ends, side by side."""
    if isinstance(reach, PolynomialReach):
        variance = node("Add", node("ReduceSumSquare", run(reach.operations, node, raw), axes=[1]), 1.0)
        width = node("Mul", node("Sqrt", variance), reach.margins)
        return node("Concat", values, node("Sub", values, width), node("Add", values, width), axis=1)
    spread, variances = _scales(reach.intervals, node, values, raw)
    doubts, ends = [node("Mul", variance, reach.normal**2) for variance in variances], []
    for side, margins in zip(("Sub", "Add"), reach.margins, strict=True):
        end = node(side, values, node("Sqrt", node("Sum", _squared(node, spread, margins), *doubts)))
        for bounds in reach.bounds:
            end = between(node, end, bounds.low, bounds.high)
        ends.append(end)
    return node("Concat", values, *ends, axis=1)


def _scales(intervals: Intervals, node: Graph, values: Value, raw: Value) -> tuple[Value, list[Value]]:
    """The spread, and the parts of the variance, as `Intervals` finds them."""
    spread, variances = _interpolated(node, values, intervals.levels, intervals.spreads), []
    if intervals.noise:
        noise = between(node, run([intervals.noise], node, raw), *np.array(NOISE_LIMITS)[:, None])
        spread = node("Mul", spread, noise)
    if intervals.doubts and intervals.most_doubt is not None:
        rareness, added = zip(*(_doubted(doubt, node, raw) for doubt in intervals.doubts), strict=True)
        rarest = node("Mul", node("Max", *rareness), float(intervals.rarity))
        spread = node("Mul", spread, node("Sqrt", node("Add", rarest, 1.0)))
        variances.append(node("Min", node("Sum", *added), intervals.most_doubt**2))
    if teachers := intervals.disagreement:
        own = _squared(node, run([teachers.network], node, raw), teachers.unit)
        variances.append(node("Max", node("Sub", own, _squared(node, spread, teachers.usual)), 0.0))
    if intervals.later:
        spread = node("Mul", spread, _widening(intervals.later, node, raw))
    return spread, variances


def _squared(node: Graph, x: Value, factors: Array) -> Value:
    x = node("Mul", x, factors)
    return node("Mul", x, x)


def _interpolated(node: Graph, x: Value, levels: Array, spreads: Array) -> Value:
    """np.interp for each target, as a sum of ramps. Between equal levels, a ramp is a step."""
    x = node("Unsqueeze", x, _AXIS_1, dtype=float)
    starts = np.vstack([levels[:1], levels[:-1]])
    gone = node(
        "Div", node("Max", shifted(node, x, -starts), 0.0), np.where(levels > starts, levels - starts, np.inf)
    )
    gone = node("Where", node.holds("GreaterOrEqual", x, levels), 1.0, gone)
    rises = node("Mul", gone, np.diff(spreads, axis=0, prepend=spreads[:1]))
    return shifted(node, node("ReduceSum", rises, _AXIS_1, dtype=float, keepdims=0), spreads[0])


def _doubted(doubt: LevelDoubt, node: Graph, raw: Value) -> tuple[Value, Value]:
    """One over the count of each row's value, and the variance that it adds if it is new."""
    place, is_known, is_new = look_up(doubt.known, node, raw)
    rareness = node.pick(node("Identity", 1 / np.maximum(doubt.counts, 1.0)), place, 1)
    own, is_new = node("Where", is_known, rareness, 0.0), node.cast(is_new, float)
    return node("Add", own, is_new), node("Mul", is_new, doubt.deviations**2)


def _widening(later: TimeDoubt, node: Graph, raw: Value) -> Value:
    time = node.take(raw, [later.past.column], axis=1)
    ahead = node("Div", shifted(node, time, np.array([-later.past.last])), float(later.horizon))
    share = node("Where", node.holds("Greater", ahead, 0.0), node("Add", node("Min", ahead, 1e6), 1.0), 0.0)
    return node("Sqrt", node("Add", node("Mul", share, (later.growth**2 - 1) / 2), 1.0))
