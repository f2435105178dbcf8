"""Sizes beyond which a file is refused, before it can exhaust the memory."""

from glassnet.errors import GlassnetError

COLUMNS = 100_000
CELL_LENGTH = 1_000_000
SHEET_CELLS = 100_000_000
STORED_CELLS = 2_000_000_000
PARSED_CELLS = 100_000_000  # Of formats that are parsed in Python, and whose rows may leave cells out.

CELL_TOO_LONG = f"has a cell of more than {CELL_LENGTH:,} characters, which is the limit."


def check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise GlassnetError(f"It has {count:,} {what}, and the limit is {limit:,}.")


def check_unpacked(size: int, packed_size: int) -> None:
    """Tables pack 3 to 30 times smaller, so a small file that unpacks without end is stopped early."""
    limit = min(max(200 * packed_size, 256_000_000), 8_000_000_000)
    if size > limit:
        raise GlassnetError(
            f"It unpacks to more than {limit // 10**6:,} MB, the limit for a file of its size. "
            "If it really is a table, give it as a plain CSV file."
        )
