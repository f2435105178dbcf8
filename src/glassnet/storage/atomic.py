"""Writing a file so that it is either all there or not touched."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` only if the block ends without an error."""
    if _is_special(path):  # Such as /dev/stdout, which must stay what it is.
        with Path(path).open("wb") as device:
            yield device
        return
    target = Path(path).resolve()
    draft = _draft_of(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename not in (None, str(draft)):
            raise
        # The user never named the draft.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):  # On a read-only disk this fails too, and would hide the first error.
            draft.unlink()


def try_writing(path: str | os.PathLike[str]) -> None:
    """Raise the OSError that `replacing` would begin with, and change nothing."""
    if not _is_special(path):
        draft = _draft_of(Path(path).resolve())
        try:
            draft.write_bytes(b"\0")
        finally:
            with suppress(OSError):
                draft.unlink()


def _is_special(path: str | os.PathLike[str]) -> bool:
    """Unlike `exists`, this raises for a link that loops."""
    try:
        return not stat.S_ISREG(Path(path).stat().st_mode)
    except FileNotFoundError:
        return False


def _draft_of(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
