"""Choosing the format, and putting its files in place."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.checks import PATH, all_finite, check_option, number, one_of
from glassnet.errors import GlassnetError, Notes, listing, needing_extra
from glassnet.exporting.c_model import as_c
from glassnet.exporting.interface import is_worded
from glassnet.exporting.reach import reach_of
from glassnet.exporting.rounding import MOST_ERROR, WORTH_A_NOTE, Rounding, float32_rounding
from glassnet.model.fitted import FittedModel
from glassnet.storage.atomic import replacing
from glassnet.storage.model_file import refuse_to_replace_model

_C_SIGNATURE = b"/* A glassnet model in C99."  # Every source and header starts with it.


def export_model(
    model: FittedModel, path: str | os.PathLike[str], dtype: Any = "float64", interval: float | None = None
) -> dict[str, Any]:
    """As `glassnet.export`."""
    check_option("path", path, PATH)
    check_option("interval", interval, number(0, 1, "()"))
    path, dtype = Path(path), _dtype_name(dtype)
    if (suffix := path.suffix.lower()) not in (".onnx", ".c"):
        raise GlassnetError(f"The suffix chooses the format, so {path} must end in .onnx or .c.")
    if not all(all_finite(network.parameters) for network in model.networks()):
        raise GlassnetError("Some of the network's weights are NaN or infinite, so it cannot be exported.")
    if suffix == ".onnx":
        _refuse_wordings(model)
    reach = None if interval is None else reach_of(model, interval)
    facts = {"rounding_error": _accepted(float32_rounding(model, reach))} if dtype == "float32" else {}
    if suffix == ".onnx":
        with needing_extra("onnx", "Export to ONNX"):
            from glassnet.exporting.onnx_model import as_onnx
        return _write({path: as_onnx(model, dtype, reach)}) | facts
    needs_float64 = dtype == "float64" and float32_rounding(model, reach).error > MOST_ERROR
    source, header, sizes = as_c(model, path.stem, dtype, reach, needs_float64)
    return _write({path: source.encode(), path.with_suffix(".h"): header.encode()}) | sizes | facts


def _refuse_wordings(model: FittedModel) -> None:
    """No standard ONNX operator can cut a string into letters."""
    if not (worded := list(filter(is_worded, model.columns))):
        return
    texts = [column.name for column in worded if column.kind == "text"]
    categories = {column.name: "category" for column in worded if column.kind == "category"}
    remedies = [f"`drop={texts}`"] * bool(texts) + [f"`types={categories}`"] * bool(categories)
    raise GlassnetError(
        f"The model reads the wording of {listing([column.name for column in worded])}, which ONNX cannot do. "
        f"Export to C, or train with {' and '.join(remedies)}."
    )


def _dtype_name(dtype: Any) -> str:
    name = np.dtype(dtype).name if dtype is None or isinstance(dtype, type | np.dtype) else dtype
    check_option("dtype", name, one_of("float32", "float64"))
    return name


def _accepted(rounding: Rounding) -> float:
    error, cause = rounding
    effect = f"change predictions by {error:.2%} of their range" if error < 1 else "spoil the predictions"
    if error > MOST_ERROR:
        raise GlassnetError(f"float32 would {effect}. {cause} Or export with `dtype='float64'`.")
    if error > WORTH_A_NOTE:
        Notes().add([f"float32 may {effect}. {cause}"])
    return error


def _write(contents: dict[Path, bytes]) -> dict[str, Any]:
    """No file is replaced until all are written, so a full disk cannot part a source from its header."""
    with ExitStack() as drafts:
        for path, content in contents.items():
            draft = drafts.enter_context(replacing(path))
            draft.write(content)
            draft.flush()
        for path in contents:
            refuse_to_replace_model(path)
            if path.suffix.lower() != ".onnx" and _is_someone_elses(path):
                raise GlassnetError(
                    f"Writing {path} would replace a file that is not a glassnet export. "
                    "Choose another name, or remove it."
                )
    return {"files": list(map(str, contents))}


def _is_someone_elses(path: Path) -> bool:
    return path.is_file() and bool(content := path.read_bytes()) and _C_SIGNATURE not in content
