"""Time and peak memory of `glassnet fit` and `predict` on a large table, in memory and in pieces."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from glassnet.tabular.sizing import recipes

COLUMNS, ROWS_PER_FILE = 30, 500_000


def write_table(folder, rows, suffix):
    """Sorted by the target within each file."""
    folder.mkdir()
    for start in range(0, rows, ROWS_PER_FILE):
        random = np.random.default_rng(start)
        X = random.standard_normal((min(ROWS_PER_FILE, rows - start), COLUMNS - 1)).round(3)
        y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + random.normal(0, 0.3, len(X))
        frame = pl.DataFrame(X).with_columns(y=y.round(3)).sort("y")
        getattr(frame, f"write_{suffix}")(folder / f"part-{start}.{suffix}")


def measure(*words):
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "glassnet", *map(str, words), "--json"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        return json.loads(process.stdout.read()), time.perf_counter() - started, peak / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000_000, 20_000_000])
    parser.add_argument("--memory", nargs="+", default=["1GB", "100GB"], help="budgets to compare")
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--preset", default="fast")
    given = parser.parse_args()
    print(
        "| Rows | --memory | fit | Per member and epoch | Peak | RMSE | predict | Peak |\n" + "|---" * 8 + "|"
    )
    for rows in given.rows:
        epochs = sum(recipe.steps * recipe.batch_size for recipe in recipes(given.preset, rows, False)) / rows
        with tempfile.TemporaryDirectory() as name:
            table, model, out = (Path(name, part) for part in ("table", "model", "out.parquet"))
            write_table(table, rows, given.format)
            for memory in given.memory:
                result, fit, fit_peak = measure(
                    "fit",
                    table,
                    "--target",
                    "y",
                    "--preset",
                    given.preset,
                    "--memory",
                    memory,
                    "--out",
                    model,
                )
                _, predict, peak = measure("predict", model, table, "--memory", memory, "--out", out)
                cells = (
                    f"{fit:.0f} s | {fit / epochs:.2f} s | {fit_peak:.2f} GB | "
                    f"{result['scores']['rmse']:.3f} | {predict:.0f} s | {peak:.2f} GB"
                )
                print(f"| {rows:,} | {memory} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
