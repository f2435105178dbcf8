"""Bytes to text."""

import io
import re
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path

import chardet

from glassnet.errors import GlassnetError, listing
from glassnet.tables.reading.signatures import not_a_table
from glassnet.tables.reading.source import HEAD_BYTES, FileContent

_BINARY = "It is not text, nor in a binary format that glassnet reads. If it is text, name its `encoding`."
_LINES_TO_JUDGE, _LONGEST_LINE = 2000, 500


@dataclass(frozen=True)
class Text:
    head: str  # Whole lines, which end in \n: all of them, if `is_whole`.
    utf8: Path | bytes
    encoding: str
    is_whole: bool = True
    notes: tuple[str, ...] = ()


def text_in_place(source: FileContent, encoding: str | None) -> Text | None:
    """A large file that starts as plain UTF-8, which Polars can read, and check, without a copy."""
    if encoding or len(source.head) < HEAD_BYTES:
        return None
    lines = source.head[: source.head.rfind(b"\n") + 1]
    if _detected(lines) != "UTF-8":
        return None
    head = _decoded(lines, "UTF-8")
    if head.count("\n") < 3 or re.search("\r(?!\n)|\0", head[:100_000]):
        return None
    return Text(_checked(head), source.content, "UTF-8", is_whole=False)


def whole_text(source: FileContent, encoding: str | None) -> Text:
    data = source.whole()
    if not (used := encoding or _detected(data)):
        raise GlassnetError(_BINARY)
    text, notes = _checked(decoded := _decoded(data, used)), []
    if not encoding and not used.startswith("UTF"):  # Legacy encodings can be told apart only by a guess.
        example = listing([word.decode(used, "replace")[:20] for word in _words_beyond_ascii(data)[:3]])
        notes.append(f"Read as {used}, which gives {example}. If that is garbled, name the `encoding`.")
    return Text(
        text, data if used == "UTF-8" and text == decoded else text.encode(), used, notes=tuple(notes)
    )


def _detected(data: bytes) -> str | None:
    # UTF-16 and UTF-32 cannot be split into words as bytes.
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff")) or data[:100].rstrip(b"\0").count(0) > 3
    name = chardet.detect(
        data if is_wide else b" ".join(_words_beyond_ascii(data)),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        exclude_encodings=["cp1257", "cp1258"],  # They would claim Western files with few accents.
    )["encoding"]
    return name.upper().removesuffix("-SIG") if name and name.lower().startswith("utf") else name


def _words_beyond_ascii(data: bytes) -> list[bytes]:
    """A table is mostly digits and separators, which would drown out what shows its language."""
    parts = iter(partial(io.BytesIO(b"" if data.isascii() else data).readline, _LONGEST_LINE), b"")
    lines = list(islice(filterfalse(bytes.isascii, parts), _LINES_TO_JUDGE))
    words = b"".join(lines).translate(bytes.maketrans(b',;"\0\x1a', b"     ")).split()
    if len(lines) == _LINES_TO_JUDGE and len(words) > 1:
        words.pop()  # It may end inside a character.
    return list(dict.fromkeys(filterfalse(bytes.isascii, words)))


def _decoded(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise GlassnetError(f"`encoding={encoding!r}` is unknown. Examples: utf-8, cp1251, gbk.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise GlassnetError(f"Line {line} is not valid {encoding}. Try another `encoding`.") from None


def _checked(text: str) -> str:
    start = text[:10_000].lstrip("\ufeff \t\r\n")
    if len(re.findall("[\0-\x08\x0e-\x19]", start)) > max(0.07 * len(start), 1):  # Random bytes have 8%.
        raise GlassnetError(_BINARY)
    if re.match(r"(?i)<(!doctype|html|\?xml|table|head|body)\b", start):
        raise not_a_table("HTML or XML")
    text = text.lstrip("\ufeff").removesuffix("\x1a").replace("\0", "")
    if "\r" in text:  # \r\r\n is what Python's csv module writes on Windows, given the chance.
        text = io.IncrementalNewlineDecoder(None, True).decode(text.replace("\r\r\n", "\n"), final=True)
    if not text or text.isspace():
        raise GlassnetError("It is empty.")
    return text
