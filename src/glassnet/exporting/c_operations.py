"""Each of the model's operations as constants, and a call to its piece of kernels.c."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from glassnet.engine.activations import GELU_CUBIC, GELU_LINEAR, LEAK
from glassnet.exporting.c_program import Program, Vector
from glassnet.exporting.parts import flat_embeddings, if_missing, layers
from glassnet.model.adjustments import Blend, Clip, Expose, Past, Shrink, Trend
from glassnet.model.fitted import Operation
from glassnet.model.operations import Dense, Ensemble, OneHot, Rescale, Standardise
from glassnet.model.polynomials import Chebyshev
from glassnet.network import Network

_FORMULAS = {
    "relu": "z < 0 ? 0 : z",
    "tanh": "REAL(tanh)(z)",
    "logistic": "1 / (1 + REAL(exp)(-z))",
    "leaky_relu": f"z < 0 ? REAL({LEAK}) * z : z",
    "silu": "z / (1 + REAL(exp)(-z))",
    "gelu": f"z / (1 + REAL(exp)(-z * (REAL({GELU_LINEAR}) + REAL({GELU_CUBIC}) * z * z)))",
    "sin": "REAL(sin)(z)",
    "exp": "REAL(exp)(z)",
}
_ACTIVATION = """\
static void apply_{name}(int count, real *units)
{{
    for (int i = 0; i < count; i++) {{
        const real z = units[i];
        units[i] = {formula};
    }}
}}"""


def run(operations: Sequence[Operation], program: Program, raw: Vector) -> Vector:
    values = raw
    for operation in operations:
        values = OPERATIONS[type(operation)](operation, program, values, raw)
    return values


def _activation(program: Program, name: str) -> str:
    if name == "identity":
        return "0"
    program.include(name, _ACTIVATION.format(name=name, formula=_FORMULAS[name]) if name in _FORMULAS else "")
    return f"apply_{name}"


def _layers(program: Program, network: Network) -> tuple[int, str]:
    """How many there are, and the name of their table."""
    program.include("forward")
    rows = [
        (
            *weights.shape,
            program.array("weights", weights, program.real),
            program.array("biases", biases, program.real),
            _activation(program, activation),
        )
        for weights, biases, activation in layers(network)
    ]
    return len(rows), program.records("Layer", "layers", rows)


def _scratch(program: Program, *networks: Network) -> list[Vector]:
    """One vector for the even layers, and one for the odd."""
    return [
        program.vector("units", max(max(network.sizes[parity::2]) for network in networks), program.real)
        for parity in (0, 1)
    ]


def _scaling(
    kernel: str, operation: Standardise | Rescale, program: Program, x: Vector, raw: Vector
) -> Vector:
    shift, scale = program.array("shift", operation.shift), program.array("scale", operation.scale)
    return program.apply(kernel, x.size, shift, scale, x, size=x.size)


def _chebyshev(operation: Chebyshev, program: Program, x: Vector, raw: Vector) -> Vector:
    x = program.apply("chebyshev", x.size, operation.degree, x, size=x.size * operation.degree)
    if operation.factors is None:
        return x
    (count, width), factors = operation.factors.shape, program.array("factors", operation.factors, "int32")
    return program.apply("multiply", count, width, factors, x, size=count)


def _one_hot(operation: OneHot, program: Program, x: Vector, raw: Vector) -> Vector:
    is_value = (operation.levels == OneHot.VALUE).astype(int)
    rows = list(zip(operation.columns, is_value, operation.levels, if_missing(operation), strict=True))
    return program.apply(
        "one_hot", len(rows), program.records("Indicator", "indicators", rows), x, size=len(rows)
    )


def _dense(operation: Dense, program: Program, x: Vector, raw: Vector) -> Vector:
    network = operation.network
    return program.apply(
        "dense", *_layers(program, network), *_scratch(program, network), x, size=network.sizes[-1]
    )


def _ensemble(operation: Ensemble, program: Program, x: Vector, raw: Vector) -> Vector:
    features = program.records("Feature", "features", operation.features.tolist())
    # Categories have no knots, but gcc cannot tell that the search among them then goes unused.
    knots = program.array("knots", np.append(operation.knots, [0.0, 0.0]))
    positions = program.vector("positions", len(operation.features), "float32")
    program.call("locate", positions.size, features, knots, x, positions)

    embeddings, networks = flat_embeddings(operation), [member.network for member in operation.members]
    rows = [
        (*_layers(program, network), program.array("table", table, "float32"))
        for network, table in zip(networks, embeddings.tables, strict=True)
    ]
    members = program.records("Member", "members", rows)
    lookups = program.records(
        "Lookup", "lookups", list(zip(embeddings.features, embeddings.starts, strict=True))
    )
    scratch, outputs = _scratch(program, *networks), networks[0].sizes[-1]
    return program.apply("ensemble", len(rows), members, lookups, positions, *scratch, size=outputs)


def _blend(operation: Blend, program: Program, x: Vector, raw: Vector) -> Vector:
    inputs, share = run(operation.steps, program, raw), operation.own_share
    for member, weight in zip(operation.members, operation.weights, strict=True):
        outputs = _dense(member, program, inputs, raw)
        outputs = _scaling("rescale", operation.units, program, outputs, raw) if operation.units else outputs
        x, share = program.apply("mix", x.size, share, x, weight, outputs, size=x.size), 1.0
    return x


def _trend(operation: Trend, program: Program, x: Vector, raw: Vector) -> Vector:
    parts = operation.columns, operation.starts, *operation.limits, operation.slopes, operation.rates
    rows = [
        (*place, program.array("slopes", slopes), program.array("rates", rates))
        for *place, slopes, rates in zip(*parts, strict=True)
    ]
    return program.apply(
        "trend", len(rows), program.records("Ramp", "ramps", rows), x.size, raw, x, size=x.size
    )


def _shrink(operation: Shrink, program: Program, x: Vector, raw: Vector) -> Vector:
    known, value = operation.known, f"{raw.name}[{operation.known.column}]"
    if isinstance(known, Past):
        is_new = f"{value} > {program.literal(float(known.last))}"
    else:
        program.include("place_among")
        is_new = f"place_among({len(known.values)}, {program.array('known', known.values)}, {value}) < 0"
        is_new += f" && !isnan({value})" * known.has_gaps
    centre = program.array("centre", operation.centre)
    return program.apply("shrink", is_new, operation.share, x.size, centre, x, size=x.size)


def _clip(operation: Clip, program: Program, x: Vector, raw: Vector) -> Vector:
    low, high = program.array("low", operation.low), program.array("high", operation.high)
    return program.apply("clip", x.size, low, high, x, size=x.size)


def _expose(operation: Expose, program: Program, x: Vector, raw: Vector) -> Vector:
    return program.apply("expose", x.size, f"{raw.name}[{operation.column}]", x, size=x.size)


OPERATIONS: dict[type, Callable[[Any, Program, Vector, Vector], Vector]] = {
    Standardise: partial(_scaling, "standardise"),
    Rescale: partial(_scaling, "rescale"),
    Chebyshev: _chebyshev,
    OneHot: _one_hot,
    Dense: _dense,
    Ensemble: _ensemble,
    Blend: _blend,
    Trend: _trend,
    Shrink: _shrink,
    Clip: _clip,
    Expose: _expose,
}
