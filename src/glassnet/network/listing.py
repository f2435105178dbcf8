"""A network's parameters as text."""

from collections.abc import Sequence
from itertools import groupby

from glassnet.arrays import Array

_NEURONS_SHOWN, _WIDTH = 8, 120


class Listing(str):
    """Whole as a string and in `print`. At a prompt it shows unquoted, and each layer is cut short."""

    __slots__ = ()

    def __repr__(self) -> str:
        shown = []
        for is_neuron, run in groupby(self.splitlines(), lambda line: line.startswith(" ")):
            lines = list(run)
            shown += [
                line if len(line) <= _WIDTH else line[:_WIDTH].rpartition(" ")[0] + " ..."
                for line in lines[:_NEURONS_SHOWN]
            ]
            if is_neuron and len(lines) > _NEURONS_SHOWN:
                shown.append(f"  ... {len(lines) - _NEURONS_SHOWN:,} more, which print() shows")
        return "\n".join(shown)


def list_neurons(
    weights: Sequence[Array], biases: Sequence[Array], functions: Sequence[str], digits: int
) -> Listing:
    lines = []
    for layer, name in enumerate(functions):
        lines.append(f"layers[{layer}], {name}")
        width = len(str(len(biases[layer])))
        for unit, (incoming, bias) in enumerate(zip(weights[layer].T, biases[layer], strict=True)):
            listed = " ".join(f"{weight:+.{digits}f}" for weight in incoming)
            lines.append(f"  neuron {unit:>{width}}  bias {bias:+.{digits}f}  weights {listed}")
    return Listing("\n".join(lines))
