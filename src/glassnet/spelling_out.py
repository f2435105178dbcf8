"""Mathematical symbols for a stream that cannot hold them, such as a pipe on Windows."""

import codecs
import sys
import unicodedata

SPELL_OUT = "glassnet-spell-out"  # An error handler for any encoding.

_SPELLINGS = {"ŷ": "y_hat", "δ": "delta", "Σ": "sum ", "←": "<-", "→": "->", "↓": "v", "′": "'"}
_SPELLINGS |= {"×": "*", "·": "*", "…": "..."}


def for_stdout(text: str) -> str:
    """Text that `print` can take. Where it can take anything, that is the text itself."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, SPELL_OUT).decode(encoding)


def _spelled(letter: str) -> str:
    mark = {"<super>": "^", "<sub>": ""}.get(unicodedata.decomposition(letter).partition(" ")[0])
    plain = letter if mark is None else mark + unicodedata.normalize("NFKC", letter)
    return _SPELLINGS.get(letter, plain).encode("ascii", "backslashreplace").decode()


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_spelled, error.object[error.start : error.end])), error.end


codecs.register_error(SPELL_OUT, _spell_out)
