"""Where a lesson puts its text, figures and results."""

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import glassnet
from glassnet.arrays import Array
from glassnet.lessons.checkup import Checkup
from glassnet.metrics import row_scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SEED = 3141592

Split = tuple[Array, Array, Array, Array]  # Inputs and targets to train on, and then those to test on.


class Page:
    def __init__(self, wants_plots: bool = False) -> None:
        self.wants_plots = wants_plots
        self.results: dict[str, Any] = {}
        self.blocks: list[str] = []
        self.plots: dict[str, Axes] = {}

    def heading(self, text: str) -> None:
        self.blocks.append(f"{text}\n{'-' * len(text)}")

    def say(self, text: str) -> None:
        self.blocks.append(textwrap.fill(" ".join(text.split()), 100))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        cells = [[f"{cell:.10g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) + 3 for column in zip(header, *cells, strict=True)]
        self.blocks.append("\n".join("".join(map(str.rjust, line, widths)) for line in [header, *cells]))

    def loss_table(self, losses: Sequence[float]) -> None:
        epochs = sorted({1, *range(100, len(losses), 100), len(losses)})
        self.table(["epoch", "loss"], [(epoch, losses[epoch - 1]) for epoch in epochs])

    def verdict(self, checkup: Checkup, losses: Sequence[float]) -> None:
        """Say whether the network fits its training rows, and what stands in its way."""
        findings = checkup.findings(losses)
        self.heading("How the run went")
        self.say(f"""The network {"fits" if checkup.has_learned else "does not fit"} its training rows well. Its
            loss on them is {checkup.loss:.3g}, and one answer for all rows would give {checkup.baseline:.3g}.""")
        for finding in findings:
            self.say(f"{finding.title}. {finding.text}")
        if not checkup.has_learned and not any(finding.is_fault for finding in findings):
            self.say(
                "No fault shows in its units or gradients. Try more epochs, another rate or a larger network."
            )
        self.results["learned"] = checkup.has_learned
        self.results["faults"] = [finding.title for finding in findings if finding.is_fault]

    def axes(self, name: str, size: tuple[float, float] = (6.4, 4.2)) -> "Axes":
        self.plots[name] = glassnet.plot.detached_axes(size)
        return self.plots[name]

    def save_plots(self, folder: Path, prefix: str) -> list[Path]:
        paths = [folder / f"{prefix}-{name}.png" for name in self.plots]
        for path, ax in zip(paths, self.plots.values(), strict=True):
            path.write_bytes(glassnet.plot.as_png(ax))
        return paths


def half_squared_error(predicted: Array, actual: Array) -> float:
    return float(row_scores(predicted, actual, False)["squared_error"].mean() / 2)
