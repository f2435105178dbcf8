"""Options that need more checking than their type gives."""

import re
from pathlib import Path

from glassnet.errors import GlassnetError


def layer_sizes(text: str) -> tuple[int, ...]:
    parts = re.split(r"[,x\s]+|(?<=\d)-", text.strip("()[], "))
    if not all(part.isdecimal() and int(part) > 0 for part in parts):
        raise GlassnetError(f"--layers takes sizes such as 64,32, not {text!r}.")
    return tuple(map(int, parts))


def check_output(path: Path | None, *inputs: str | Path | None) -> None:
    """Find out before the work is done whether its result has somewhere safe to go."""
    if path is None:
        return
    if path.is_dir():
        raise GlassnetError(f"{path} is a folder. Name a file to write.")
    if not path.resolve().parent.is_dir():
        raise GlassnetError(f"There is no folder {path.parent} to write {path.name} in.")
    for source in filter(None, inputs):
        source = Path("/dev/stdin" if source == "-" else source)
        is_same = path.is_file() and source.exists() and path.samefile(source)
        if is_same or path.resolve() == source.resolve() or source.resolve() in path.resolve().parents:
            raise GlassnetError(f"Writing {path} would change the input {source}. Choose another name.")
