"""One browser tab's conversation. It trains only when asked, so a closed or hidden tab costs nothing."""

import base64
import json
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.engine.activations import ACTIVATIONS
from glassnet.errors import GlassnetError
from glassnet.persistence import save
from glassnet.playground.problems import Problem
from glassnet.playground.run import Run
from glassnet.playground.script import script
from glassnet.playground.settings import MOST_LAYERS, MOST_UNITS, Settings, left_out, right_choice
from glassnet.playground.views import Views
from glassnet.playground.walk import stages, walk

_SECONDS_PER_FRAME = 0.015  # Of training. A slow network takes fewer epochs for each frame than asked.

Message = dict[str, Any]


class Tab:
    """Each request gets one reply. A request is {"action", "query", "row", "stage"}, all but the first optional."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self._problems = {problem.preset.data: problem for problem in problems}
        self._problem = problems[0]
        self._toy_choices: dict[str, str] = {}  # What the user has set for one toy goes on to the next.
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
            case "change":
                reply = self._change(query or {})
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
                return self._model_file()
            case _ if action != "look":
                raise GlassnetError(f"There is no action {action!r}.")
        return reply | self._picture(row, stage)

    def _start(self, run: Run) -> None:
        self._run, self._views = run, Views(run)

    def _configure(self, query: dict[str, str]) -> Message:
        """Take a link's set-up. What it leaves out is as in the data's preset."""
        problem, mistakes = self._choose_problem(query, next(iter(self._problems)))
        self._toy_choices = {}
        return self._apply(problem, problem.preset, query, mistakes)

    def _change(self, query: dict[str, str]) -> Message:
        """Change some settings, and keep the rest. Other data brings its preset, as a lesson needs it whole."""
        settings = self._run.settings
        problem, mistakes = self._choose_problem(query, settings.data)
        if problem is not self._problem:
            kept = self._toy_choices if problem.is_toy else {}
            settings = problem.preset.changed_by(kept | {"edges": settings.edges})
        return self._apply(problem, settings, query, mistakes)

    def _choose_problem(self, query: dict[str, str], default: str) -> tuple[Problem, list[str]]:
        if (name := query.pop("data", default)) in self._problems:
            return self._problems[name], []
        mistake = left_out("data", name, right_choice("data", name, list(self._problems)))
        return self._problems[default], [mistake]

    def _apply(self, problem: Problem, base: Settings, query: dict[str, str], mistakes: list[str]) -> Message:
        query, more_mistakes = base.sift(query)
        settings = base.changed_by(query)
        if problem.is_toy:
            self._toy_choices |= dict(settings.as_query().items() - base.as_query().items())
        reply: Message = {"query": settings.as_query(), "mistakes": mistakes + more_mistakes}
        if settings == self._run.settings and self._run.steps:
            self._run.settings = settings
            return reply
        self._problem = problem
        self._start(Run(settings, problem.load(settings)))
        return reply | {"scene": self._scene()}

    def _run_for_a_frame(self) -> bool:
        """Return whether the page should pause."""
        run, deadline = self._run, time.perf_counter() + _SECONDS_PER_FRAME
        for _ in range(run.settings.speed):
            run.finish_epoch()
            if run.has_diverged or run.epochs == run.settings.until:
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
            "reports": self._problem.reports,
            "stages": stages(self._run),
        }

    def _picture(self, row: int | None, stage: int | None) -> Message:
        return {
            "script": script(self._run),
            "frame": self._views.frame(),
            "walk": None if stage is None else walk(self._run, row, stage),
        }

    def _model_file(self) -> Message:
        run, (net, steps) = self._run, self._run.result()
        stem = re.sub(r"\W+", "-", self._problem.file_stem or run.settings.data)[:60].strip("-")
        parts = stem, *map(str, net.sizes), *net.architecture.activations[:1], f"step-{steps}"
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model")
            if run.dataset.save:
                run.dataset.save(net, run.epoch_losses[: steps // run.steps_per_epoch], path)
            else:
                save(net, path)
            return {
                "model": base64.b64encode(path.read_bytes()).decode(),
                "name": f"{'-'.join(parts)}.glassnet",
            }


def _packed(array: Any) -> dict[str, str]:
    """Arrays travel flat, as float32 bytes: quicker than digits, and JSON has no infinity."""
    return {"floats": base64.b64encode(np.asarray(array, "<f4").tobytes()).decode()}
