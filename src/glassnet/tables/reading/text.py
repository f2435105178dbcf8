"""Bytes to text."""

import re
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from glassnet.errors import GlassnetError
from glassnet.tables.reading.source import HEAD_BYTES, FileContent, not_a_table

_ENCODING_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_OTHER_FORMATS = {
    r'(\[\s*)*\{\s*["}]|\[\s*[\[\]]|\[\s*\n': "JSON",
    r"(?i)<(!doctype|html|\?xml|table|head|body)\b": "HTML or XML",
    r"(?i)(%.*\n\s*)*@relation\b": "an ARFF file",
}


@dataclass(frozen=True)
class Text:
    head: str  # Whole lines, which end in \n: all of them, if `is_whole`.
    utf8: Path | bytes
    encoding: str
    is_whole: bool = True


def text_in_place(source: FileContent, encoding: str | None) -> Text | None:
    """A large file that starts as plain UTF-8, which Polars can read, and check, without a copy."""
    if encoding or len(source.head) < HEAD_BYTES:
        return None
    head, encoding = _decode(source.head[: source.head.rfind(b"\n") + 1], None) or ("", "")
    if encoding != "UTF-8" or head.count("\n") < 3 or re.search("\r(?!\n)|\0", head[:100_000]):
        return None
    return Text(_checked(head), source.content, encoding, is_whole=False)


def whole_text(source: FileContent, encoding: str | None) -> Text:
    if not (decoded := _decode(source.whole(), encoding)):
        raise GlassnetError(
            "It is not text in UTF-8, UTF-16 or Windows-1252. If it is a table, name its `encoding`."
        )
    text = _checked(decoded[0])
    return Text(text, text.encode(), decoded[1])


def _decode(data: bytes, encoding: str | None) -> tuple[str, str] | None:
    if not encoding:
        matches = charset_normalizer.from_bytes(
            data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100
        )
        # Valid UTF-8 is exempt from the usual threshold, by which one short row with a € in it is too odd to be text.
        match = max(matches, key=lambda match: match.encoding == "utf_8", default=None)
        match = match if match and (match.encoding == "utf_8" or match.chaos < 0.2) else None
        return None if match is None else (str(match), _ENCODING_NAMES.get(match.encoding, match.encoding))
    try:
        return data.decode(encoding), encoding
    except LookupError:
        raise GlassnetError(f"`encoding={encoding!r}` is unknown. Examples: utf-8, cp1251, gbk.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise GlassnetError(f"Line {line} is not valid {encoding}. Try another `encoding`.") from None


def _checked(text: str) -> str:
    start = text[:10_000].lstrip("\ufeff \t\r\n")
    if len(re.findall("[\0-\x08\x0e-\x19]", start)) > max(len(start) / 10, 1):
        raise GlassnetError(
            "It is binary, not a table. If it is UTF-16 with no byte-order mark, give `encoding='utf-16-le'`."
        )
    for pattern, what in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise not_a_table(what)
    text = text.lstrip("\ufeff").removesuffix("\x1a").replace("\0", "")
    if "\r" in text:  # \r\r\n is what Python's csv module writes on Windows, given the chance.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise GlassnetError("It is empty.")
    return text
