"""Saving the members' progress, so that a long fit can go on after it is stopped."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

import safetensors.numpy

from glassnet.errors import GlassnetError
from glassnet.storage.atomic import replacing
from glassnet.tabular.member import MemberPlan, Snapshot, TrainingSet

_SECONDS_BETWEEN_SAVES = 2.0


class Checkpoints:
    """A folder with a file for each member. A fit that ends within the first interval never makes it."""

    def __init__(self, folder: Path, resume: bool) -> None:
        self.folder, self._resume = folder, resume
        self._fingerprint = ""
        self._started, self._last_saves = time.monotonic(), dict[int, float]()

    def open(self, work: TrainingSet, plans: list[MemberPlan]) -> dict[int, Snapshot]:
        """Return what can be resumed, by member."""
        schedule = [(plan.recipe, plan.folds, plan.seed) for plan in plans]
        self._fingerprint = hashlib.sha256(
            repr((schedule, work.targets.loss, work.rows.checksum())).encode()
        ).hexdigest()
        self._started = time.monotonic()
        if not self._resume:
            self.remove()
        return {
            member: self._read(path) for member in range(len(plans)) if (path := self._path(member)).exists()
        }

    def offer(self, member: int, state: Snapshot) -> None:
        now = time.monotonic()
        last = self._last_saves.setdefault(member, now)
        is_finished_late = state["done"][0] == 1 and now - self._started > _SECONDS_BETWEEN_SAVES / 2
        if is_finished_late or now - last > _SECONDS_BETWEEN_SAVES:
            self.folder.mkdir(exist_ok=True)
            with replacing(self._path(member)) as file:
                file.write(safetensors.numpy.save(state, {"fingerprint": self._fingerprint}))
            self._last_saves[member] = time.monotonic()

    def remove(self) -> None:
        """Remove our own files, with any that a kill left half written, and then the folder if that empties it."""
        for path in [*self.folder.glob("member-*.safetensors"), *self.folder.glob(".member-*.part")]:
            path.unlink()
        with suppress(OSError):
            self.folder.rmdir()

    def _path(self, member: int) -> Path:
        return self.folder / f"member-{member}.safetensors"

    def _read(self, path: Path) -> Snapshot:
        with suppress(safetensors.SafetensorError), safetensors.safe_open(path, "numpy") as file:
            if file.metadata() == {"fingerprint": self._fingerprint}:
                return safetensors.numpy.load_file(path)
        raise GlassnetError(
            f"The checkpoint {self.folder} is damaged, or is of other data or settings. "
            "Leave out `resume` to start again."
        )
