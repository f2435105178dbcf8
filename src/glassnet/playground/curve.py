"""The losses of a run so far."""

from typing import NamedTuple

_MOST_POINTS, _LATEST_KEPT = 1000, 100


class Point(NamedTuple):
    steps: int
    loss: float  # Over all training rows, with the L2 term.
    test_loss: float


class Curve:
    """However long the run, it keeps about as many points as a chart can show."""

    def __init__(self, start: Point) -> None:
        self.points = [start]
        self.by_epoch = [start.loss]
        self.best_on_test = start

    def add(self, point: Point, ends_epoch: bool) -> None:
        if len(self.points) >= _MOST_POINTS:
            older = self.points[1:-_LATEST_KEPT]
            by_slot = {kept.steps * _MOST_POINTS // 2 // point.steps: kept for kept in older}
            self.points[1:-_LATEST_KEPT] = by_slot.values()
        self.points.append(point)
        self.best_on_test = min(self.best_on_test, point, key=lambda kept: kept.test_loss)
        if ends_epoch:
            self.by_epoch.append(point.loss)
