"""The statements that fill `lower` and `upper`, once `outputs` holds the predictions."""

import numpy as np

from glassnet.exporting.c_operations import run
from glassnet.exporting.c_program import Program, Vector
from glassnet.exporting.reach import PolynomialReach, Reach, TableReach
from glassnet.model.intervals import NOISE_LIMITS


def fill_ends(reach: Reach, program: Program, raw: Vector) -> None:
    size, margins = reach.margins.shape[-1], program.array("margins", reach.margins)
    if isinstance(reach, PolynomialReach):
        doubts = run(reach.operations, program, raw)
        program.call("widen", doubts.size, doubts, size, margins, "outputs", "lower", "upper")
    else:
        spread, variance = _scales(reach, program, raw, size)
        program.call(
            "surround", size, margins, spread, reach.normal**2, variance, "outputs", "lower", "upper"
        )
        for bounds in reach.bounds:
            low, high = program.array("low", bounds.low), program.array("high", bounds.high)
            for end in "lower", "upper":
                program.call("clip", size, low, high, end, end)
    program.statements += [
        f"for (int i = 0; i < {size}; i++) if (!isfinite(lower[i]) || !isfinite(upper[i])) return -1;",
        "return 0;",
    ]


def _scales(reach: TableReach, program: Program, raw: Vector, size: int) -> tuple[Vector, Vector]:
    """The spread and the variance, as `Intervals` finds them."""
    intervals, each = reach.intervals, f"for (int i = 0; i < {size}; i++)"
    levels = program.array("levels", intervals.levels.T)
    spreads = program.array("spreads", intervals.spreads.T)
    spread = program.apply("interpolate", size, len(intervals.levels), levels, spreads, "outputs", size=size)
    if intervals.noise:
        noise = run([intervals.noise], program, raw)
        program.call("vary", size, *NOISE_LIMITS, noise, spread)
    variance = program.vector("variance", size)
    program.statements.append(f"{each} {variance.name}[i] = 0;")
    if intervals.doubts and intervals.most_doubt is not None:
        rows = [
            (
                len(doubt.counts),
                doubt.known.column,
                int(doubt.known.has_gaps),
                program.array("known", doubt.known.values),
                program.array("rareness", 1 / np.maximum(doubt.counts, 1)),
                program.array("variances", doubt.deviations**2),
            )
            for doubt in intervals.doubts
        ]
        doubts = program.records("Doubt", "doubts", rows)
        most = program.array("most", intervals.most_doubt**2)
        program.include("place_among")
        program.call("doubt", len(rows), doubts, float(intervals.rarity), raw, size, most, spread, variance)
    if teachers := intervals.disagreement:
        deviation = run([teachers.network], program, raw)
        unit, usual = program.array("unit", teachers.unit), program.array("usual", teachers.usual)
        program.call("disagree", size, unit, deviation, usual, spread, variance)
    if later := intervals.later:
        last, horizon = program.literal(float(later.past.last)), program.literal(float(later.horizon))
        ahead = f"({raw.name}[{later.past.column}] - {last}) / {horizon}"
        program.call("look_ahead", ahead, size, program.array("growth", later.growth**2 - 1), spread)
    return spread, variance
