"""Which files of a folder make up its table, and what the names of their subfolders add to it."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from glassnet.errors import GlassnetError, listing
from glassnet.tables.reading import dates, file_names
from glassnet.tables.reading.file_names import suffix_of
from glassnet.tables.reading.names import name_key

# Only their logs know which of their files still count. Each has its mark, and the call that reads it.
_VERSIONED = {
    "_delta_log": ("a Delta Lake", "polars.read_delta(path)"),
    "metadata/*.metadata.json": ("an Iceberg", "polars.scan_iceberg(newest_metadata_file).collect()"),
    ".hoodie": ("a Hudi", "Hudi's own reader"),
}
_NULL_KEYS = "__HIVE_DEFAULT_PARTITION__", ""
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?")


@dataclass(frozen=True)
class Folder:
    files: dict[Path, dict[str, pl.Series]]  # In order, each with the one value of each partition key.
    notes: list[str]


def candidates(folder: Path) -> list[Path]:
    """The files that may hold the table, by their names alone."""
    return [file for file in _contents(folder) if _is_candidate(file, folder)]


def list_folder(folder: Path, columns_of: Callable[[Path], list[str]]) -> Folder:
    """`columns_of` opens a file whose name leaves a doubt, to see whether it has the others' columns."""
    contents = _contents(folder)
    files = _in_one_format([file for file in contents if _is_candidate(file, folder)])
    if not files:
        held = f", only {listing([file.name for file in contents])}" if contents else ""
        raise GlassnetError(f"{folder}: This folder holds no CSV, Parquet or other table file{held}.")
    sizes = Counter[str]()
    for file in files:
        sizes[suffix_of(file)] += file.stat().st_size
    sure = sizes.keys() & file_names.TABLES or {sizes.most_common(1)[0][0]}
    if sizes.keys() - sure:
        names = set(map(name_key, columns_of(next(file for file in files if suffix_of(file) in sure))))
        files = [file for file in files if suffix_of(file) in sure or _has_most(file, names, columns_of)]

    taken = set(files)
    skipped = [file.relative_to(folder).as_posix() for file in contents if file not in taken]
    note = (
        f"Left out of the folder, as no part of its table or as a copy in another format: {listing(skipped)}."
    )
    return Folder(dict(zip(files, _partition_keys(files, folder), strict=True)), [note] * bool(skipped))


def _contents(folder: Path) -> list[Path]:
    """All that a user would miss, in natural order: part-2 comes before part-10."""
    table = folder.resolve()
    # A part of a versioned table is no safer than the whole.
    while "=" in table.name or table.name == "data":
        _refuse_versioned(table := table.parent)
    return sorted(_walk(folder), key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise GlassnetError(f"{error.filename}: {error.strerror}.")

    for parent, subfolders, names in os.walk(folder, onerror=refuse):
        if subfolders:
            _refuse_versioned(Path(parent))
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and name != "__MACOSX"]
        yield from (path for name in subfolders if (path := Path(parent, name)).is_symlink())
        for path in (Path(parent, name) for name in names if not name.startswith((".", "~$"))):
            is_marker = file_names.is_hidden(path.relative_to(folder)) and not suffix_of(path)
            if not is_marker and (not path.is_file() or path.stat().st_size):
                yield path


def _refuse_versioned(folder: Path) -> None:
    for mark, (what, call) in _VERSIONED.items():
        if any(folder.glob(mark)):
            raise GlassnetError(
                f"{folder} is {what} table, whose files also hold deleted and replaced rows. Load it with "
                f"{call}, and pass that frame to glassnet in Python or save it as one Parquet file."
            )


def _is_candidate(file: Path, folder: Path) -> bool:
    return file_names.may_be_table(file.relative_to(folder)) and file.is_file()


def _in_one_format(files: list[Path]) -> list[Path]:
    """Of sales.csv, sales.xlsx and sales.csv.zip, only one counts."""
    chosen: dict[tuple[Path, str], Path] = {}
    for file in sorted(files, key=lambda file: (file_names.SUFFIXES.index(suffix_of(file)), len(file.name))):
        stem = Path(file.name)
        while stem.suffix and stem.suffix.lower() in (*file_names.SUFFIXES, ".gz"):
            stem = Path(stem.stem)
        chosen.setdefault((file.parent, stem.name), file)
    kept = set(chosen.values())
    return [file for file in files if file in kept]


def _has_most(file: Path, names: set[str], columns_of: Callable[[Path], list[str]]) -> bool:
    try:
        return len(names.intersection(map(name_key, columns_of(file)))) > len(names) / 2
    except GlassnetError:
        return False


def _partition_keys(files: list[Path], folder: Path) -> list[dict[str, pl.Series]]:
    """From subfolders named key=value, as Hive and Spark write them."""
    pairs = [[part.partition("=") for part in file.relative_to(folder).parts[:-1]] for file in files]
    found = [{unquote(key): unquote(value) for key, sign, value in one if key and sign} for one in pairs]
    columns = {}
    for name in dict.fromkeys(name for keys in found for name in keys):
        cells = [None if keys.get(name, "") in _NULL_KEYS else keys[name] for keys in found]
        written = set(filter(None, cells))
        # A program wrote them, so one that is not a number is a label rather than damage.
        are_values = all(map(_PLAIN_NUMBER.fullmatch, written)) or all(map(dates.is_date, written))
        is_open = are_values or written <= {"true", "false"}
        columns[name] = pl.Series(cells, dtype=pl.String if is_open else pl.Categorical)
    return [{name: values[row : row + 1] for name, values in columns.items()} for row in range(len(files))]
