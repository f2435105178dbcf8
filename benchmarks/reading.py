"""Time and peak memory of read_table against bare Polars, on clean CSV files and on other kinds of file.

    python benchmarks/reading.py [--megabytes 100 1000] [--rows 1000000] [--repeats 3]

Each run is a fresh process, timed after its imports, with the file in the page cache. The readers take turns, and
the median counts. Peak memory is the process's resident size, with the pages of the mapped file. Polars leaves an
untidy file's numbers and dates as text, or refuses it, so those are set against both readers on the clean file.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

RANDOM = np.random.default_rng(0)
OURS = "from glassnet.tables.reading import read_table as read"
RUN = """
import json, resource, sys, time
{reader}
start = time.perf_counter()
frame = read(sys.argv[1])
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([seconds, peak / 1e6, frame.height]))
"""


def table(rows: int) -> pl.DataFrame:
    """Eight columns of decimals, two of integers and two of labels."""
    columns = {f"x{index}": RANDOM.normal(0, 3000, rows).round(2) for index in range(8)}
    columns |= {"count": RANDOM.integers(0, 10_000, rows), "age": RANDOM.integers(0, 100, rows)}
    labels = {"colour": ["red", "grün", "blue"], "town": [f"Town {index}" for index in range(500)]}
    return pl.DataFrame(columns | {name: RANDOM.choice(levels, rows) for name, levels in labels.items()})


def untidy(frame: pl.DataFrame) -> Iterator[tuple[str, bytes]]:
    """What is odd about the numbers is so in all eight columns of decimals."""
    decimals, clean = pl.col("^x.$").cast(pl.String), frame.write_csv()
    grouped = decimals.str.replace(r"(\d)(\d{3}\.)", "${1},${2}")

    def with_words(words: list[str], share: float) -> bytes:
        chosen = pl.Series(RANDOM.choice(words, len(frame)))
        is_kept = pl.Series(RANDOM.random(len(frame)) > share)
        spoiled = (cells.zip_with(is_kept, chosen) for cells in frame.select(decimals))
        return frame.with_columns(spoiled).write_csv().encode()

    def with_dates(form: str) -> bytes:
        moments = pl.Series(RANDOM.integers(12 * 10**14, 17 * 10**14, len(frame))).cast(pl.Datetime("us"))
        return frame.with_columns(count=moments.dt.strftime(form)).write_csv().encode()

    yield "Decimal commas", frame.write_csv(separator=";", decimal_comma=True).encode()
    yield "A title, a total and a footnote", f"Sales\n\n{clean}Total{',1' * 9},,\n\nSource: ours\n".encode()
    yield "Windows-1252", clean.replace("\n", "\r\n").encode("cp1252")
    yield "A column of `31/01/2024`", with_dates("%d/%m/%Y")
    yield "A column of `01/31/2024 06:30:00 PM`", with_dates("%m/%d/%Y %I:%M:%S %p")
    yield "Four spellings of NA", with_words(["NA", "n/a", "-", "NULL"], 0.03)
    yield "Damaged cells", with_words(["see note", "12..5"], 1e-4)
    yield "`1,234.5`", frame.with_columns(grouped).write_csv().encode()
    yield "`1,234.5 €`", frame.with_columns(grouped + " €").write_csv().encode()
    yield "`1.2K`", frame.with_columns(decimals + "K").write_csv().encode()
    yield (
        "Space-aligned",
        frame.with_columns(pl.col("town").str.replace(" ", "_")).write_csv(separator=" ").encode(),
    )


def other_formats(rows: int, folder: Path) -> Iterator[tuple[str, Path, str]]:
    """Each file's description and path, and the function with which Polars reads it."""
    frame, path = table(rows), folder / "table"
    frame.write_parquet(path)
    yield "Parquet", path, "read_parquet"
    frame.write_ndjson(path)
    yield "JSON Lines", path, "read_ndjson"
    frame.write_json(path)
    yield "A JSON list", path, "read_json"
    frame[: rows // 20].write_excel(path := folder / "table.xlsx")
    yield f"xlsx of {rows // 20:,} rows", path, "read_excel"
    pl.DataFrame(RANDOM.normal(size=(rows // 500, 5000)).round(4)).write_csv(path := folder / "wide.csv")
    yield f"CSV of 5,000 columns and {rows // 500:,} rows", path, "read_csv"
    (path := folder / "parts").mkdir()
    for number, part in enumerate(frame.iter_slices(rows // 100)):
        part.write_csv(path / f"{number}.csv")
    yield "A folder of 100 CSV files", path, "read_csv"


def medians(runs: list[tuple[str, Path]], repeats: int) -> list[list[float]]:
    """The seconds and the peak megabytes of each reader on its file."""
    commands = [[sys.executable, "-W", "ignore", "-c", RUN.format(reader=code), path] for code, path in runs]
    turns = np.array([[json.loads(subprocess.check_output(one)) for one in commands] for _ in range(repeats)])
    assert len(set(turns[..., 2].flat)) == 1, "The readers found different numbers of rows."
    return np.median(turns[..., :2], axis=0).tolist()


def against_polars(name: str, path: Path, function: str, repeats: int, with_memory: bool = False) -> None:
    """A process starts with its parent's peak memory, so that says something only while this one is small."""
    runs = [(f"from polars import {function} as read", path), (OURS, path)]
    (bare_seconds, bare_peak), (seconds, peak) = medians(runs, repeats)
    bare_memory, memory = (f", {size:,.0f} MB" * with_memory for size in (bare_peak, peak))
    figures = f"{bare_seconds:.2f} s{bare_memory} | {seconds:.2f} s{memory}"
    print(f"| {name} | {figures} | {seconds / bare_seconds:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="*", default=[100, 1000], help="of the clean files")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the other files")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clean, other = Path(folder, "clean.csv"), Path(folder, "other.csv")
        print("| File | Polars | `read_table` | Time ratio |\n|---|---|---|---|")
        for megabytes in arguments.megabytes:
            with clean.open("wb") as file:
                while file.tell() < megabytes * 10**6:
                    file.write(table(50_000).write_csv(include_header=file.tell() == 0).encode())
            against_polars(f"CSV of {megabytes:,} MB", clean, "read_csv", arguments.repeats, with_memory=True)
        for name, path, function in other_formats(arguments.rows, Path(folder)):
            against_polars(name, path, function, arguments.repeats)

        print(
            "\n| CSV file with | `read_table` | Against the clean file | Against Polars on that |\n|---|---|---|---|"
        )
        (frame := table(arguments.rows)).write_csv(clean)
        for name, content in untidy(frame):
            other.write_bytes(content)
            runs = [(OURS, other), (OURS, clean), ("from polars import read_csv as read", clean)]
            (seconds, _), (ours, _), (bare, _) = medians(runs, arguments.repeats)
            print(f"| {name} | {seconds:.2f} s | {seconds / ours:.1f} | {seconds / bare:.1f} |", flush=True)


if __name__ == "__main__":
    main()
