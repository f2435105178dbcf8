"""The model file: safetensors, with the model's description as JSON metadata. Reading it runs no code."""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path

import safetensors.numpy

from glassnet.arrays import Array
from glassnet.checks import all_finite
from glassnet.errors import GlassnetError, ModelFileError, require
from glassnet.model.fitted import FittedModel
from glassnet.storage.atomic import replacing
from glassnet.storage.codec import BUILDERS, decode, encode
from glassnet.storage.migrations import EARLIER_BUILDERS

FORMAT_VERSION = 2

# What the checks raise for a description with parts missing, or of the wrong type.
MALFORMED = ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError


def write_model(model: FittedModel, path: str | os.PathLike[str]) -> None:
    tensors: dict[str, Array] = {}
    try:
        model.check()
        description = json.dumps(encode(model, tensors))
        require(all(map(all_finite, tensors.values())), "all its numbers are finite")
    except (TypeError, ValueError) as error:
        raise GlassnetError(f"The model cannot be saved: {error}.") from None
    metadata = {"format": "glassnet", "version": str(FORMAT_VERSION), "model": description}
    content = safetensors.numpy.save(tensors, metadata | {"checksum": _checksum(description, tensors)})
    with replacing(path) as file:
        file.write(content)


def read_model(path: str | os.PathLike[str]) -> FittedModel:
    Path(path).open("rb").close()  # Python's own error for a missing file names the file and the cause.
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            _check_origin(path, metadata)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (It is no dict.)
        require(metadata["checksum"] == _checksum(metadata["model"], tensors), "the checksum matches")
        builders = EARLIER_BUILDERS.get(int(metadata["version"]), BUILDERS)
        model = decode(json.loads(metadata["model"]), tensors, builders)
        require(isinstance(model, FittedModel), "it describes a model")
        model.check()
    except safetensors.SafetensorError:
        raise ModelFileError(f"{path} is not a glassnet model, or it was cut short.") from None
    except ModelFileError:
        raise
    except MALFORMED as error:
        raise damaged(path, error) from None
    return model


def refuse_to_replace_model(path: Path) -> None:
    """A model is known by its label alone, so one from a newer glassnet is safe too."""
    if not path.is_file():
        return
    with suppress(safetensors.SafetensorError, OSError), safetensors.safe_open(path, "numpy") as file:
        if (file.metadata() or {}).get("format") == "glassnet":
            raise GlassnetError(f"Writing {path} would replace a saved model. Choose another name.")


def damaged(path: str | os.PathLike[str], cause: Exception) -> ModelFileError:
    return ModelFileError(
        f"{path} is damaged: {str(cause).rstrip('.')}. Restore it from a copy, or train again."
    )


def _check_origin(path: str | os.PathLike[str], metadata: dict[str, str]) -> None:
    if metadata.get("format") != "glassnet":
        raise ModelFileError(f"{path} is a safetensors file, but not a glassnet model.")
    if int(metadata["version"]) > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {metadata['version']}, from a newer glassnet. "
            f"This one reads up to version {FORMAT_VERSION}: upgrade it."
        )
    require(int(metadata["version"]) > 0, "its format version exists")


def _checksum(description: str, tensors: dict[str, Array]) -> str:
    checksum = zlib.crc32(description.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].data, checksum)
    return f"{checksum:08x}"
