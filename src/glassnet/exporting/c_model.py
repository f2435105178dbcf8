"""A whole model in C: the header, and the functions that it declares."""

from textwrap import indent
from typing import Any

import numpy as np

from glassnet.exporting.c_operations import OPERATIONS
from glassnet.exporting.c_program import Program, Vector
from glassnet.exporting.c_text import identifier, quoted
from glassnet.exporting.interface import Names, given_columns, meaning, utf8
from glassnet.model.columns import Column
from glassnet.model.fitted import FittedModel

_HEADER = """\
/* A glassnet model in C99. Link it with -lm. It uses no heap, and any number of threads may call it at once.
   It needs up to {flash_bytes} bytes of flash and {ram_bytes} bytes of stack, apart from the maths library. */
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
_PURPOSES = {
    "regression": "the predicted values, and return 0",
    "classification": "each class's probability, and return the likeliest class's place",
    "multilabel": "the probability that each label applies, and return 0",
}


def as_c(model: FittedModel, stem: str) -> tuple[str, str, dict[str, Any]]:
    """Return the source, the header, and what their user needs to know."""
    prefix = identifier(stem)
    prefix = prefix if prefix[:1].isalpha() else identifier(f"model {stem}")
    program = Program(np.result_type(np.float32, *(net.parameters for net in model.networks())).name)
    columns, places = given_columns(model)
    program.public_strings(f"{prefix}_columns", [column.name for column in columns])

    outputs = _predict(model, program, Vector("row", len(columns)), places)
    size = f"{prefix.upper()}_OUTPUTS"
    predict = f"int {prefix}_predict(const double row[{prefix.upper()}_COLUMNS], double outputs[{size}])"
    functions = [_function(predict, program.statements)]
    declarations = [
        f"/* Fill `outputs` with {_PURPOSES[model.task]}.\n"
        f"   Return -1 if the row holds a value that is not allowed, or the result overflows. */\n{predict};"
    ]
    if any(column.kind == "category" for column in columns):
        category = f"double {prefix}_category(int column, const char *text)"
        functions.append(_function(category, _category(program, columns)))
        declarations.append(
            f"/* A category's value in a row, from its exact UTF-8 text. NULL gives NAN, for missing. */\n{category};"
        )
    if labels := _labels(model):
        program.public_strings(f"{prefix}_labels", labels)
        declarations.append(
            f"/* The name of each output. */\nextern const char *const {prefix}_labels[{size}];"
        )

    facts = {"prefix": prefix, "flash_bytes": program.flash_bytes, "ram_bytes": program.ram_bytes}
    header = _HEADER.format(
        **facts,
        PREFIX=prefix.upper(),
        columns=len(columns),
        outputs=outputs,
        missing="A missing value is NAN." if model.allows_missing else "No value may be missing.",
        places=_places(prefix, columns, places),
        declarations="\n\n".join(declarations),
    )
    # The source repeats the header, because #include cannot spell every file name.
    parts = header.rstrip(), *[_FAST_MATH_GUARD] * model.allows_missing, program.definitions(), *functions
    return "\n\n".join(parts) + "\n", header, facts


def _function(signature: str, statements: list[str]) -> str:
    return signature + "\n{\n" + indent("\n".join(statements), "    ") + "\n}"


def _predict(model: FittedModel, program: Program, raw: Vector, places: list[int]) -> int:
    """Add the statements of the predicting function, and return the number of its outputs."""
    if places != list(range(raw.size)):
        kept = program.array("places", np.array(places), "int32")
        raw = program.apply("pick", len(places), kept, raw, size=len(places))
    if marked := [
        (place, str(value).replace("inf", "HUGE_VAL"))
        for place, column in enumerate(model.columns)
        for value in column.marker_values
    ]:
        table = program.records("Marker", "markers", marked)
        raw = program.apply("unmark", len(marked), table, raw.size, raw, size=raw.size)
    refused = "isinf" if model.allows_missing else "!isfinite"
    program.statements.append(
        f"for (int i = 0; i < {raw.size}; i++) if ({refused}({raw.name}[i])) return -1;"
    )
    values = raw
    for operation in model.operations:
        values = OPERATIONS[type(operation)](operation, program, values, raw)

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


def _category(program: Program, columns: list[Column]) -> list[str]:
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
    return [f"return find({len(rows)}, {levels_table}, column, text, {''.join(others)}(double)NAN);"]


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
