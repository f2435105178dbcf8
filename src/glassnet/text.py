"""Users' names and labels, and numbers, as they are shown."""

import re
import unicodedata

# Persian, Indic scripts and emoji are spelled with joiners, and right-to-left text with marks of direction.
_SPELLING = frozenset("\u200c\u200d\u200e\u200f\u061c\u00ad")


def printable(text: object, longest: int | None = None) -> str:
    """One line, with escapes for the characters that would steer a terminal or break an SVG.

    Text that is too long loses its middle, as names that begin alike differ at their ends.
    """
    if not (shown := str(text)).isprintable():
        shown = "".join(letter if _is_harmless(letter) else repr(letter)[1:-1] for letter in shown)
    if longest is None or len(shown) <= longest:
        return shown
    tail = (longest - 1) // 2
    return f"{shown[: longest - 1 - tail]}…{shown[len(shown) - tail :]}"


def _is_harmless(letter: str) -> bool:
    return letter.isprintable() or letter in _SPELLING or unicodedata.category(letter) == "Zs"


def respelled(message: str) -> str:
    """Undo the escapes that `repr` gave to harmless characters, in a message that quotes names."""

    def restored(escape: re.Match[str]) -> str:
        letter = chr(int(escape[1][1:], 16)) if escape[1] else "\0"
        return letter if _is_harmless(letter) and not letter.isprintable() else escape[0]

    return re.sub(r"\\(?:\\|(x[\da-f]{2}|u[\da-f]{4}))", restored, message)


def quoted(name: object) -> str:
    return respelled(repr(str(name)))


def width(text: str) -> int:
    """In a terminal's cells. Japanese takes two for a character, and an accent or a joiner none."""
    spacing = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in spacing)


def number(value: float, digits: int = 4) -> str:
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:.{digits}g}"


def cell(value: object) -> str:
    """A value of the user's own, with enough digits to be recognised."""
    if value is None or value != value:
        return "missing"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e6 <= abs(value) < 1e16 else f"{value:.7g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def count(number: int, noun: str) -> str:
    plural = noun + "es" if noun.endswith("s") else noun[:-1] + "ies" if noun.endswith("py") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"
