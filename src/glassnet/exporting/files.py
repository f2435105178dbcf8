"""Choosing the format, and putting its files in place."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from glassnet.checks import PATH, all_finite, check_option
from glassnet.errors import GlassnetError, needing_extra
from glassnet.exporting.c_model import as_c
from glassnet.model.fitted import FittedModel
from glassnet.storage.atomic import replacing
from glassnet.storage.model_file import refuse_to_replace_model

_C_SIGNATURE = b"/* A glassnet model in C99."  # Every source and header starts with it.


def export_model(model: FittedModel, path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the `files` written. For C, add the `prefix` of its names, `flash_bytes` and `ram_bytes`."""
    check_option("path", path, PATH)
    path = Path(path)
    if not all(all_finite(network.parameters) for network in model.networks()):
        raise GlassnetError("Some of the network's weights are NaN or infinite, so it cannot be exported.")
    if path.suffix.lower() == ".onnx":
        with needing_extra("onnx", "Export to ONNX"):
            from glassnet.exporting.onnx_model import as_onnx
        return _write({path: as_onnx(model)})
    if path.suffix.lower() == ".c":
        source, header, facts = as_c(model, path.stem)
        return _write({path: source.encode(), path.with_suffix(".h"): header.encode()}) | facts
    raise GlassnetError(f"The suffix chooses the format, so {path} must end in .onnx or .c.")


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
