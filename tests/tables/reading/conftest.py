from dataclasses import replace

import pytest

from glassnet.tables.reading import Expected, ReadOptions, read


@pytest.fixture
def read_text(tmp_path):
    """Save text or bytes as a file, and read it."""

    def read_text(content, expected=None, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if type(expected) is dict:
            expected = Expected(replace(column, name=name) for name, column in expected.items())
        return read(path, ReadOptions(**options), expected)

    return read_text


@pytest.fixture
def read_column(read_text):
    """Read these cells as the column "x" of a tab-separated file."""

    def read_column(cells, **options):
        return read_text("n\tx\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells)), **options)

    return read_column
