"""A whole model in C: the header, and the functions that it declares."""

from typing import Any

import numpy as np

from glassnet.exporting.c_inputs import Inputs
from glassnet.exporting.c_intervals import fill_ends
from glassnet.exporting.c_operations import run
from glassnet.exporting.c_program import TYPES, Program, Vector
from glassnet.exporting.c_text import identifier
from glassnet.exporting.reach import Reach
from glassnet.model.fitted import FittedModel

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

#define {PREFIX}_OUTPUTS {outputs}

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
#error "This model is too large for AVR, whose pointers reach 64 KB of flash, and 32 KB in one array."
#endif"""
_PURPOSES = {
    "regression": "the predicted values, and return 0",
    "classification": "each class's probability, and return the predicted class's place",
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
    inputs = Inputs(model, program, prefix)
    declarations = inputs.declarations()

    def declare(signature: str, comment: str) -> None:
        program.end_function(signature)
        declarations.append(f"/* {comment} */\n{signature};")

    size = f"{prefix.upper()}_OUTPUTS"
    arguments = f"{inputs.parameters}, {number} outputs[{size}]"
    outputs = _answer(model, program, run(model.operations, program, inputs.raw()))
    declare(
        f"int {prefix}_predict({arguments})",
        f"Fill `outputs` with {_PURPOSES[model.task]}.\n"
        "   Return -1 if the row holds a value that is not allowed, or the result overflows.",
    )
    if reach:
        program.statements.append(f"if ({prefix}_predict({inputs.arguments}, outputs)) return -1;")
        fill_ends(reach, program, inputs.raw())
        declare(
            f"int {prefix}_predict_interval(\n    {arguments},\n    {number} lower[{size}], {number} upper[{size}])",
            f"Predict, and also give the ends of intervals with a coverage of {reach.coverage}.",
        )
    if inputs.find_category():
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
        outputs=outputs,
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
    program.statements.append(f"return {_class_number(model, program, size)};")
    return size


def _class_number(model: FittedModel, program: Program, size: int) -> str:
    if model.class_weights is None:
        program.include("likeliest")
        return f"likeliest({size}, outputs)"
    if model.threshold is not None:
        return f"outputs[1] >= {program.literal(model.threshold)}"
    program.include("weightiest")
    return f"weightiest({size}, {program.array('class_weights', model.class_weights)}, outputs)"


def _labels(model: FittedModel) -> list[object]:
    if model.targets and model.task != "classification":
        return list(model.target_names)
    return [] if model.classes is None else list(model.classes)
