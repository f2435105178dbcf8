"""One browser tab's conversation. It trains only when asked, so a closed or hidden tab costs nothing."""

import base64
import json
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.engine.activations import ACTIVATIONS
from glassnet.errors import DivergenceError, GlassnetError, suggestion
from glassnet.playground.problems import Problem
from glassnet.playground.run import Run
from glassnet.playground.script import script
from glassnet.playground.settings import MOST_LAYERS, MOST_UNITS
from glassnet.playground.views import Views
from glassnet.playground.walk import stages, walk

_SECONDS_PER_FRAME = 0.015  # Of training. A slow network takes fewer epochs for each frame than asked.

Message = dict[str, Any]


class Tab:
    """Each request gets one reply. A request is {"action", "query", "row", "stage"}, all but the first optional."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self._problems = {problem.preset.data: problem for problem in problems}
        self._problem = problems[0]
        self._start(Run(self._problem.preset, self._problem.load(self._problem.preset)))

    def answer(self, request: str) -> str:
        try:
            with np.errstate(all="ignore"):  # A diverging network is there to be looked at.
                return json.dumps(self._act(**json.loads(request)), default=_packed)
        except GlassnetError as error:
            return json.dumps({"error": str(error)})

    def _act(
        self,
        action: str,
        query: dict[str, str] | None = None,
        row: int | None = None,
        stage: int | None = None,
    ) -> Message:
        run, reply = self._run, Message()
        match action:
            case "configure":
                reply = self._configure(query or {})
            case "reset":
                self._start(Run(run.settings, run.dataset))
                reply = {"scene": self._scene()}
            case "step":
                run.step()
            case "epoch":
                run.finish_epoch()
            case "run":
                reply = {"pause": self._run_for_a_frame()}
            case "download":
                return {"model": self._model_file()}
            case _ if action != "look":
                raise GlassnetError(f"There is no action {action!r}.")
        return reply | self._picture(row, stage)

    def _start(self, run: Run) -> None:
        self._run, self._views = run, Views(run)

    def _configure(self, query: dict[str, str]) -> Message:
        name = query.pop("data", next(iter(self._problems)))
        if name not in self._problems:
            raise GlassnetError(f"There is no data called {name!r}. {suggestion(name, list(self._problems))}")
        settings = self._problems[name].preset.changed_by(query)
        if settings == self._run.settings and self._run.steps:
            self._run.settings = settings
            return {"query": settings.as_query()}
        self._problem = self._problems[name]
        self._start(Run(settings, self._problem.load(settings)))
        return {"query": settings.as_query(), "scene": self._scene()}

    def _run_for_a_frame(self) -> bool:
        """Return whether the page should pause."""
        run, deadline = self._run, time.perf_counter() + _SECONDS_PER_FRAME
        for _ in range(run.settings.speed):
            run.finish_epoch()
            if run.divergence or run.epochs == run.settings.until:
                return True
            if time.perf_counter() > deadline:
                break
        return False

    def _scene(self) -> Message:
        return self._views.scene() | {
            "menu": [[problem.group, name, problem.title] for name, problem in self._problems.items()],
            "activations": ACTIVATIONS,
            "limits": {"layers": MOST_LAYERS, "units": MOST_UNITS},
            "about": self._problem.about,
            "ignores": self._problem.ignores,
            "stages": stages(self._run),
        }

    def _picture(self, row: int | None, stage: int | None) -> Message:
        run = self._run
        picture: Message = {"script": script(run), "divergence": run.divergence}
        try:
            picture["frame"] = self._views.frame()
            picture["walk"] = None if stage is None else walk(run, row, stage)
        except DivergenceError:
            picture["error"] = (
                run.divergence or "The next update would overflow. Choose a lower learning rate."
            )
        return picture

    def _model_file(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model")
            self._run.dataset.save(self._run.net, self._run.epoch_losses, path)
            return base64.b64encode(path.read_bytes()).decode()


def _packed(array: Any) -> dict[str, str]:
    """Arrays travel flat, as float32 bytes: quicker than digits, and JSON has no infinity."""
    return {"floats": base64.b64encode(np.asarray(array, "<f4").tobytes()).decode()}
