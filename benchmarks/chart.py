"""Draw the README's picture from the files of `training.py --json` and `accuracy.py --keep`."""

import argparse
import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from training import CASES

from glassnet import plot
from glassnet.plot.canvas import BLUE, GREEN, GREY, ORANGE, label

SPEED_PEERS = ("jax", "JAX", BLUE), ("torch", "PyTorch", ORANGE), ("sklearn", "scikit-learn", GREY)
TABLE_MODELS = (
    ("default", "glassnet", GREEN),
    ("lightgbm", "LightGBM", ORANGE),
    ("sklearn", "scikit-learn's MLP", GREY),
)
LARGEST_RATIO = 1.5


def draw_speed(ax, times):
    parameters = {case.name: np.dot(np.add(case.sizes[:-1], 1), case.sizes[1:]) for case in CASES}
    cases, places = sorted(parameters, key=parameters.get), np.arange(len(CASES))
    for offset, (peer, name, colour) in enumerate(SPEED_PEERS, -1):
        ratios = np.array([times[case][peer] / times[case]["glassnet"] for case in cases])
        bars = ax.bar(places + 0.3 * offset, ratios - 1, 0.29, bottom=1, color=colour, label=name, log=True)
        ax.bar_label(bars, [f"{ratio:.{int(ratio < 10)}f}" for ratio in ratios], fontsize=7)
    ax.set_xticks(places, [f"{parameters[case]:,}" for case in cases])
    ax.set_yticks([1, 10, 100, 1000], ["1x", "10x", "100x", "1000x"])
    label(ax, "Training speed, as a multiple of each peer's", "Seven networks, by their parameters", "")


def draw_accuracy(ax, tables):
    for model, name, colour in TABLE_MODELS:
        ratios = np.sort([table[model]["error"] / table["catboost"]["error"] for table in tables.values()])
        ax.plot(ratios, "o-", color=colour, label=name, markersize=3.5, linewidth=1)
    ax.axhline(1, color=BLUE, label="CatBoost", linewidth=1, zorder=0)
    ax.set(xticks=[], ylim=(0.5, LARGEST_RATIO))
    label(
        ax,
        "Error ÷ CatBoost's, with default settings",
        f"{len(tables)} tables, from each model's best to its worst",
        "",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "training", "accuracy", "picture":
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    speed, accuracy = Figure(figsize=(11, 3), layout="constrained").subplots(1, 2, width_ratios=(4, 3))
    draw_speed(speed, json.loads(given.training.read_text())["float32"])
    draw_accuracy(accuracy, json.loads(given.accuracy.read_text()))
    given.picture.write_bytes(plot.as_png(speed, dpi=140))


if __name__ == "__main__":
    main()
