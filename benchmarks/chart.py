"""Draw the float32 figures that `training.py --json FILE` wrote."""

import argparse
import json
from pathlib import Path

import numpy as np

from glassnet import plot
from glassnet.plot.canvas import BLUE, GREY, ORANGE, label

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("figures", type=Path)
parser.add_argument("picture", type=Path)
given = parser.parse_args()
cases = json.loads(given.figures.read_text())["float32"]
ax, places = plot.detached_axes((7.5, 3.8)), np.arange(len(cases))
for offset, peer, name, colour in (
    (-1, "jax", "JAX", BLUE),
    (0, "torch", "PyTorch", ORANGE),
    (1, "sklearn", "scikit-learn", GREY),
):
    ratios = np.array([times[peer] / times["glassnet"] for times in cases.values()])
    bars = ax.bar(places + 0.28 * offset, ratios - 1, 0.27, bottom=1, color=colour, label=name, log=True)
    ax.bar_label(bars, [f"{ratio:.{int(ratio < 10)}f}" for ratio in ratios], fontsize=8)
ax.set_xticks(places, cases)
ax.set_yticks([1, 10, 100, 1000], ["1x", "10x", "100x", "1000x"])
given.picture.write_bytes(
    plot.as_png(label(ax, "glassnet's training speed, as a multiple of each peer's", "", ""))
)
