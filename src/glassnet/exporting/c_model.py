"""A whole model in C: the header, and the functions that it declares."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from glassnet.exporting.c_operations import OPERATIONS
from glassnet.exporting.c_program import TYPES, Program, Vector
from glassnet.exporting.c_text import identifier, quoted
from glassnet.exporting.interface import Names, given_columns, meaning, utf8
from glassnet.exporting.parts import Reach
from glassnet.model.columns import Column
from glassnet.model.fitted import FittedModel, Operation

_HEADER = """\
/* A glassnet model in C99. Link it with -lm. It uses no heap, and any number of threads may call it at once.
   It needs up to this many bytes of flash and of RAM, stack included:
{sizes} */
#ifndef GLASSNET_{PREFIX}_H
#define GLASSNET_{PREFIX}_H

#include <math.h>

#ifdef __cplusplus
extern "C" {{
#endif

#define {PREFIX}_COLUMNS {columns}
#define {PREFIX}_OUTPUTS {outputs}

/* The places in a row. {missing} */
enum {{
{places}
}};

extern const char *const {prefix}_columns[{PREFIX}_COLUMNS];

{declarations}

#ifdef __cplusplus
}}
#endif

#endif
"""
_FAST_MATH_GUARD = """\
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "Missing values are NAN, so compile this file without -ffast-math and -Ofast."
#endif"""
_SHORT_DOUBLE_GUARD = """\
#if DBL_MANT_DIG < 53
#error "This model needs a 64-bit double. To learn why, export it with the dtype float32."
#endif"""
_AVR_GUARD = """\
#ifdef __AVR__
#error "This model is too large for the 64 KB of flash that AVR's pointers reach."
#endif"""
_PURPOSES = {
    "regression": "the predicted values, and return 0",
    "classification": "each class's probability, and return the likeliest class's place",
    "multilabel": "the probability that each label applies, and return 0",
}


def as_c(
    model: FittedModel, stem: str, dtype: str, reach: Reach | None, needs_float64: bool
) -> tuple[str, str, dict[str, Any]]:
    """Return the source, the header, and what their user needs to know."""
    prefix = identifier(stem)
    prefix = prefix if prefix[:1].isalpha() else identifier(f"model {stem}")
    real = np.result_type(np.float32, *(net.parameters for net in model.networks())).name
    program, number = Program(dtype, real if dtype == "float64" else dtype), TYPES[dtype]
    columns, places = given_columns(model)
    program.public_strings(f"{prefix}_columns", [column.name for column in columns])
    declarations = []

    def declare(signature: str, comment: str) -> None:
        program.end_function(signature)
        declarations.append(f"/* {comment} */\n{signature};")

    size = f"{prefix.upper()}_OUTPUTS"
    arguments = f"const {number} row[{prefix.upper()}_COLUMNS], {number} outputs[{size}]"
    outputs = _answer(model, program, _run(model, model.operations, program))
    declare(
        f"int {prefix}_predict({arguments})",
        f"Fill `outputs` with {_PURPOSES[model.task]}.\n"
        "   Return -1 if the row holds a value that is not allowed, or the result overflows.",
    )
    if reach:
        _interval(model, reach, program, prefix)
        declare(
            f"int {prefix}_predict_interval(\n    {arguments},\n    {number} lower[{size}], {number} upper[{size}])",
            f"Predict, and also give the ends of intervals with a coverage of {reach.coverage}.",
        )
    if any(column.kind == "category" for column in columns):
        _category(program, columns)
        declare(
            f"{number} {prefix}_category(int column, const char *text)",
            "A category's value in a row, from its exact UTF-8 text. NULL gives NAN, for missing.",
        )
    if labels := _labels(model):
        program.public_strings(f"{prefix}_labels", labels)
        declarations.append(
            f"/* The name of each output. */\nextern const char *const {prefix}_labels[{size}];"
        )

    devices = program.memory()
    most = {key: max(needs[key] for needs in devices.values()) for key in ("flash_bytes", "ram_bytes")}
    header = _HEADER.format(
        prefix=prefix,
        sizes="\n".join(
            f"   {name:<12}{needs['flash_bytes']:>10}{needs['ram_bytes']:>10}"
            for name, needs in devices.items()
        ),
        PREFIX=prefix.upper(),
        columns=len(columns),
        outputs=outputs,
        missing="A missing value is NAN." if model.allows_missing else "No value may be missing.",
        places=_places(prefix, columns, places),
        declarations="\n\n".join(declarations),
    )
    guards = [
        *[_FAST_MATH_GUARD] * model.allows_missing,
        *[_SHORT_DOUBLE_GUARD] * needs_float64,
        *[_AVR_GUARD] * ("avr" not in devices),
    ]
    # The source repeats the header, because #include cannot spell every file name.
    parts = header.rstrip(), "#include <float.h>", *guards, program.definitions()
    return "\n\n".join(parts) + "\n", header, {"prefix": prefix, **most, "devices": devices}


def _run(model: FittedModel, operations: Sequence[Operation], program: Program) -> Vector:
    """Add the statements that check a row and apply the operations."""
    columns, places = given_columns(model)
    raw = Vector("row", len(columns))
    if places != list(range(raw.size)):
        kept = program.array("places", np.array(places), "int32")
        raw = program.apply("pick", len(places), kept, raw, size=len(places))
    if marked := [
        (place, value) for place, column in enumerate(model.columns) for value in column.marker_values
    ]:
        table = program.records("Marker", "markers", marked)
        raw = program.apply("unmark", len(marked), table, raw.size, raw, size=raw.size)
    refused = "isinf" if model.allows_missing else "!isfinite"
    program.statements.append(
        f"for (int i = 0; i < {raw.size}; i++) if ({refused}({raw.name}[i])) return -1;"
    )
    values = raw
    for operation in operations:
        values = OPERATIONS[type(operation)](operation, program, values, raw)
    return values


def _answer(model: FittedModel, program: Program, values: Vector) -> int:
    """End the predicting function, and return the number of its outputs."""
    name, size = values
    program.statements.append(
        f"for (int i = 0; i < {size}; i++) if (!isfinite(outputs[i] = {name}[i])) return -1;"
    )
    if model.task != "classification":
        program.statements.append("return 0;")
        return size
    if len(model.class_labels) == 1:
        program.statements.append("outputs[0] = 1;")
    elif size == 1:
        program.statements += [f"outputs[0] = 1 - {name}[0];", f"outputs[1] = {name}[0];"]
        size = 2
    program.include("likeliest")
    program.statements.append(f"return likeliest({size}, outputs);")
    return size


def _interval(model: FittedModel, reach: Reach, program: Program, prefix: str) -> None:
    program.statements.append(f"if ({prefix}_predict(row, outputs)) return -1;")
    doubts, size = _run(model, reach.operations, program), len(reach.margins)
    margins = program.array("margins", reach.margins)
    program.call("widen", doubts.size, doubts, size, margins, "outputs", "lower", "upper")
    program.statements += [
        f"for (int i = 0; i < {size}; i++) if (!isfinite(lower[i]) || !isfinite(upper[i])) return -1;",
        "return 0;",
    ]


def _category(program: Program, columns: list[Column]) -> None:
    levels = sorted(
        (index, utf8(level), int(np.nan_to_num(place, nan=-1)))
        for index, column in enumerate(columns)
        for level, place in column.places.items()
        if "\0" not in level  # No C string can hold it, and its first part must not match in its place.
    )
    rows = [(index, place, program.string(text.decode())) for index, text, place in levels]
    program.include("find")
    others = (
        f"column == {index} ? {len(column.levels)} : " for index, column in enumerate(columns) if column.gaps
    )
    levels_table = program.records("Level", "levels", rows) if rows else 0
    unknown = f"{''.join(others)}(number)NAN"
    program.statements.append(f"return find({len(rows)}, {levels_table}, column, text, {unknown});")


def _labels(model: FittedModel) -> list[object]:
    if model.targets and model.task != "classification":
        return list(model.target_names)
    return [] if model.classes is None else list(model.classes)


def _places(prefix: str, columns: list[Column], used: list[int]) -> str:
    names, lines, is_used = Names(), [], set(used)
    for place, column in enumerate(columns):
        name = names.new(f"{prefix}_column_{identifier(column.name) or place + 1}".upper())
        note = meaning(column) if place in is_used else "not used"
        lines.append(f"    /* {quoted(column.name)}: {note} */\n    {name} = {place}")
    return ",\n".join(lines)
