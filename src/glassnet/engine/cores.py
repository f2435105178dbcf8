"""How many threads to use. The answer never changes a result, so it is free to follow the machine's load."""

import os


def thread_count(n_jobs: int | None) -> int:
    """None means every core that this process may use. A negative number counts back from there, as in joblib."""
    if n_jobs == 1:
        return 1
    import joblib  # Slow to import, and small jobs never ask.

    cores = joblib.cpu_count()  # It honours CPU affinity and container quotas.
    if n_jobs is None:
        allowance = os.environ.get("OMP_NUM_THREADS", "")  # joblib sets this in its workers.
        return min(cores, max(int(allowance), 1)) if allowance.isdigit() else cores
    return min(cores, n_jobs) if n_jobs > 0 else max(cores + 1 + n_jobs, 1)


class Pace:
    """Decides between one thread and the whole team, by now and then timing the other choice.

    A team loses when other programs want its cores, or when the cores are far apart and the steps are small.
    Neither can be seen in advance, and both can change during a fit.
    """

    _WINDOW_SECONDS = 0.001
    _FIRST_WAIT, _LONGEST_WAIT = 32, 1000  # Windows between trials.

    def __init__(self, together: bool, has_long_steps: bool = False) -> None:
        self.together = together
        self._wait = self._FIRST_WAIT
        self._windows_left = self._wait if has_long_steps else 1 + together  # Short steps make a trial cheap.
        self._cost_to_beat: float | None = None
        self._seconds, self._rows = 0.0, 0

    def record(self, seconds: float, rows: int, stalled: bool) -> None:
        self._seconds += seconds
        self._rows += rows
        if self._seconds < self._WINDOW_SECONDS:
            return
        cost = self._seconds / self._rows
        self._seconds, self._rows = 0.0, 0
        if self._cost_to_beat is None:
            self._windows_left -= 1
            if self._windows_left <= 0 or stalled:
                self._cost_to_beat, self.together = cost, not self.together
            return
        if cost < self._cost_to_beat:
            self._wait = self._FIRST_WAIT
        else:
            self._wait, self.together = min(4 * self._wait, self._LONGEST_WAIT), not self.together
        self._windows_left, self._cost_to_beat = self._wait, None
