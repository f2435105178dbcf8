"""Time and peak memory of read_table against bare Polars, on a clean CSV file of 100 MB and of 1 GB.

    python benchmarks/reading.py [--megabytes 100 1000] [--repeats 3]

Each run is a fresh process, timed after its imports, with the file in the page cache. The two readers take
turns, and the median counts. Peak memory is the process's resident size, with the pages of the mapped file.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

READERS = {
    "Polars": "from polars import read_csv as read",
    "glassnet": "from glassnet.tables.reading import read_table as read",
}
RUN = """
import json, resource, sys, time
{reader}
start = time.perf_counter()
frame = read(sys.argv[1])
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([seconds, peak / 1e6, frame.height]))
"""


def write_file(path: Path, megabytes: int, rows: int = 50_000) -> None:
    """Eight columns of decimals, two of integers and two of labels."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            columns = {f"x{index}": random.normal(size=rows).round(4) for index in range(8)}
            columns |= {"count": random.integers(0, 10_000, rows), "age": random.integers(0, 100, rows)}
            labels = {
                "colour": pl.Series(["red", "green", "blue"]).gather(random.integers(0, 3, rows)),
                "town": pl.Series([f"Town {index}" for index in range(500)]).gather(
                    random.integers(0, 500, rows)
                ),
            }
            file.write(pl.DataFrame(columns | labels).write_csv(include_header=file.tell() == 0).encode())


def run(reader: str, path: Path) -> list[float]:
    return json.loads(subprocess.check_output([sys.executable, "-c", RUN.format(reader=reader), path]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| File | Reader | Seconds | Peak MB | Time ratio | Memory ratio |\n|---|---|---|---|---|---|")
    for megabytes in arguments.megabytes:
        with tempfile.TemporaryDirectory() as folder:
            write_file(path := Path(folder, "table.csv"), megabytes)
            turns = [[run(reader, path) for reader in READERS.values()] for _ in range(arguments.repeats)]
        medians = [
            [statistics.median(figures) for figures in zip(*runs, strict=True)]
            for runs in zip(*turns, strict=True)
        ]
        bare_seconds, bare_peak, bare_rows = medians[0]
        for name, (seconds, peak, rows) in zip(READERS, medians, strict=True):
            assert rows == bare_rows
            ratios = f"{seconds / bare_seconds:.2f} | {peak / bare_peak:.2f}"
            print(f"| {megabytes} MB | {name} | {seconds:.2f} | {peak:.0f} | {ratios} |")


if __name__ == "__main__":
    main()
