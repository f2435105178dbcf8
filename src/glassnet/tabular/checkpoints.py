"""Saving the members' progress, so that a long fit can go on after it is stopped."""

import errno
import hashlib
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import safetensors.numpy

from glassnet.errors import GlassnetError
from glassnet.storage.atomic import replacing
from glassnet.tabular.member import MemberPlan, Snapshot, TrainingSet

_SECONDS_BETWEEN_SAVES = 2.0

_log = logging.getLogger("glassnet")


class Checkpoints:
    """A folder with a file for each member. A fit that ends within the first interval never makes it.

    Train inside a `with` block. A checkpoint of the same fit is always used, and `resume` insists on one.
    """

    def __init__(self, folder: Path, resume: bool, time_limit: float | None = None) -> None:
        self.folder, self._resume, self._time_limit = folder, resume, time_limit and float(time_limit)
        self._fingerprint = ""
        self._started, self._last_saves = time.monotonic(), dict[int, float]()
        self._writing, self._is_closed, self._has_failed = threading.Lock(), False, False

    def __enter__(self) -> None:
        if self._resume and not self._files():
            raise GlassnetError(
                f"There is no checkpoint in {self.folder}. Leave out `resume` to start again."
            )

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._writing:  # The process may end at once, and must not leave a file half written.
            self._is_closed = True
        if kind and not issubclass(kind, Exception) and self._files():
            _log.warning(
                f"Progress is saved in {self.folder}. The same command goes on from there; `resume` insists on it."
            )

    def open(self, work: TrainingSet, plans: list[MemberPlan]) -> dict[int, Snapshot]:
        """Return what can be resumed, by member."""
        schedule = [(plan.recipe, plan.folds, plan.seed) for plan in plans]
        self._fingerprint = hashlib.sha256(
            repr((schedule, work.targets.loss, work.rows.checksum(), self._time_limit)).encode()
        ).hexdigest()
        self._started = time.monotonic()
        files = self._files()
        found = {
            member: self._read(path) for member in range(len(plans)) if (path := self._path(member)) in files
        }
        starts = {member: state for member, state in found.items() if state}
        fault = f"The checkpoint {self.folder} is damaged, or is of other data or settings."
        if self._resume and len(starts) < len(files):
            raise GlassnetError(f"{fault} Leave out `resume` to start again.")
        if starts:
            done = sum(state["done"][0] for state in starts.values()) / len(plans)
            _log.warning(f"Going on from the checkpoint {self.folder}, with {done:.0%} of training done.")
        elif files:
            _log.warning(f"{fault} Training starts again, and replaces it.")
            self.remove()
        return starts

    def offer(self, member: int, state: Snapshot) -> None:
        now = time.monotonic()
        last = self._last_saves.setdefault(member, now)
        is_finished_late = state["done"][0] == 1 and now - self._started > _SECONDS_BETWEEN_SAVES / 2
        if is_finished_late or now - last > _SECONDS_BETWEEN_SAVES:
            self._write(self._path(member), safetensors.numpy.save(state, {"fingerprint": self._fingerprint}))
            self._last_saves[member] = time.monotonic()

    def give_way_to(self, save: Callable[[], None]) -> None:
        """Save the model, if need be in the checkpoint's own room. The checkpoint stays unless that succeeds."""
        try:
            save()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            contents = {path: path.read_bytes() for path in self._files()}
            try:
                self.remove()
                save()
            except BaseException:
                self._is_closed = False
                for path, content in contents.items():
                    self._write(path, content)
                raise
        self.remove()

    def remove(self) -> None:
        """Remove our own files, with any that a kill left half written, and then the folder if that empties it."""
        with suppress(OSError):
            for path in [*self._files(), *self.folder.glob(".member-*.part")]:
                path.unlink()
            self.folder.rmdir()

    def _path(self, member: int) -> Path:
        return self.folder / f"member-{member}.safetensors"

    def _files(self) -> list[Path]:
        with suppress(OSError):
            return list(self.folder.glob("member-*.safetensors"))
        return []

    def _write(self, path: Path, content: bytes) -> None:
        with self._writing:
            if self._is_closed:
                return
            try:
                self.folder.mkdir(exist_ok=True)
                with replacing(path) as file:
                    file.write(content)
            except OSError as error:
                if not self._has_failed:
                    _log.warning(
                        f"Cannot save progress in {self.folder}: {error.strerror}. Training goes on."
                    )
                self._has_failed = True

    def _read(self, path: Path) -> Snapshot | None:
        with suppress(safetensors.SafetensorError, OSError), safetensors.safe_open(path, "numpy") as file:
            if file.metadata() == {"fingerprint": self._fingerprint}:
                return safetensors.numpy.load_file(path)
        return None
