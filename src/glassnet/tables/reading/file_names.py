"""What a file's name says about whether it holds a table. That matters only in a folder or an archive."""

import re
from pathlib import PurePath

# The first kind is there to be read. The second is as often a codebook, a log or settings.
TABLES = ".parquet", ".pq", ".arrow", ".feather", ".ipc", ".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".arff"
TABLES_OR_NOT = ".data", ".dat", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".json", ".txt", ".zip", ""
SUFFIXES = TABLES + TABLES_OR_NOT


def suffix_of(path: PurePath) -> str:
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def is_hidden(path: PurePath) -> bool:
    """By the conventions of Unix, of Hadoop (_SUCCESS, _temporary) and of Office's lock files."""
    return any(
        part.startswith((".", "~$")) or (part.startswith("_") and "=" not in part) for part in path.parts
    )


def may_be_table(path: PurePath) -> bool:
    is_prose = suffix_of(path) in (".txt", "") and re.match(r"(?i)(read_?me|licen[cs]e)(?![a-z])", path.name)
    return suffix_of(path) in SUFFIXES and not is_prose and not is_hidden(path)
