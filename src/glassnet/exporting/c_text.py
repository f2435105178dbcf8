"""Users' text and the model's numbers, as C spells them. All of it comes out as printable ASCII."""

import re
import sys
import unicodedata
from collections.abc import Sequence

from glassnet.arrays import Array
from glassnet.exporting.interface import utf8

_LONGEST_LITERAL = 4095  # C99 promises no more.
_LONGEST_NAME, _LONGEST_QUOTE = 40, 60
# Quotes and backslashes could end a literal, ? could start a trigraph, and * could open or close a comment.
_UNSAFE = re.compile(rb'[^ -~]|["\\*]|\?(?=\?)')
# Where a double has 32 bits, its largest value is another.
_NAMED = dict.fromkeys(("inf", "inff"), "(number)INFINITY") | {str(sys.float_info.max): "DBL_MAX"}
_NAMED |= {f"-{text}": f"-{name}" for text, name in _NAMED.items()}


def string(text: object) -> str:
    spelt = characters(text)
    return "(const char[])" * spelt.startswith("{") + spelt


def characters(text: object) -> str:
    """What initialises an array of char."""
    data = utf8(text)
    if len(data) > _LONGEST_LITERAL:
        return "{" + "".join(f"'\\{byte:o}', " for byte in data) + "0}"
    return '"' + _UNSAFE.sub(lambda match: b"\\%03o" % match[0][0], data).decode() + '"'


def quoted(text: object) -> str:
    """For a comment."""
    return string(str(text)[:_LONGEST_QUOTE]) + "..." * (len(str(text)) > _LONGEST_QUOTE)


def identifier(text: str) -> str:
    """Letters, digits and single underscores, perhaps none. Accents go, and other scripts become code points."""
    letters = [char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char)]
    spelt = "".join(f"u{ord(char):x}" if char.isalnum() and not char.isascii() else char for char in letters)
    return "_".join(re.findall("[A-Za-z0-9]+", spelt))[:_LONGEST_NAME].rstrip("_")


def numbers(values: Array) -> list[str]:
    """With the digits to give the same numbers back. One long format is far quicker than many short ones."""
    form = "%#.9gf " if values.dtype == "float32" else "%r "
    texts = (form * values.size % tuple(values.ravel().tolist())).split()
    return list(map(_NAMED.get, texts, texts))


def braces(items: Sequence[str], per_line: int) -> str:
    lines = (", ".join(items[start : start + per_line]) for start in range(0, len(items), per_line))
    return "{\n    " + ",\n    ".join(lines) + "\n}"
