"""Whether a result has somewhere safe to go."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from glassnet import checks
from glassnet.errors import GlassnetError
from glassnet.storage.atomic import try_writing
from glassnet.storage.model_file import refuse_to_replace_model


def check_output(option: str, out: Any, *inputs: Any, is_model: bool = False) -> None:
    """Find out before the work is done. Only a model may take the place of a saved model."""
    checks.check_option(option, out, checks.PATH)
    if out is None or str(out) == "-":
        return
    path, real = Path(out), Path(os.path.realpath(out))
    try:
        if path.is_dir():
            raise GlassnetError(f"{path} is a folder. Name a file to write.")
        if not real.parent.is_dir():
            raise GlassnetError(f"There is no folder {path.parent} to write {path.name} in.")
        for name in filter(checks.PATH.accepts, inputs):
            source = Path("/dev/stdin" if name == "-" else name)
            is_same = path.is_file() and source.exists() and path.samefile(source)
            if is_same or real.is_relative_to(os.path.realpath(source)):
                raise GlassnetError(f"Writing {path} would change the input {source}. Choose another name.")
        try_writing(path)
    except OSError as error:
        raise GlassnetError(f"Cannot write {path}: {error.strerror}. Choose another `{option}`.") from None
    if not is_model:
        refuse_to_replace_model(path)


@contextmanager
def naming_full_disk(out: str | os.PathLike[str]) -> Iterator[None]:
    """Some formats pass through temporary files, and their libraries each wrap the error in one of their own."""
    try:
        yield
    except Exception as error:
        cause = next((code for code in (errno.ENOSPC, errno.EDQUOT) if os.strerror(code) in str(error)), None)
        if cause is None or str(out) == "-":
            raise
        folder = tempfile.gettempdir()
        if shutil.disk_usage(folder).free < shutil.disk_usage(Path(out).resolve().parent).free:
            raise GlassnetError(
                f"{folder} has no room for the temporary files of {out}. Set TMPDIR to a roomier folder."
            ) from None
        raise OSError(cause, os.strerror(cause), os.fspath(out)) from None
