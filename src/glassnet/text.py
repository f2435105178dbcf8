"""Users' names and labels, and numbers, as they are shown."""


def printable(text: object, longest: int | None = None) -> str:
    """One line, with escapes for the characters that would steer a terminal or break an SVG."""
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))
    return shown if longest is None or len(shown) <= longest else f"{shown[: longest - 1]}…"


def number(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def count(number: int, noun: str) -> str:
    plural = noun + "es" if noun.endswith("s") else noun[:-1] + "ies" if noun.endswith("py") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"
