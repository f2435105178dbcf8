"""The few lines of Python that repeat a run, step for step."""

from functools import partial
from typing import Any

import glassnet
from glassnet.playground.run import Run


def script(run: Run) -> str:
    _, steps = run.result()
    epochs, more_steps = divmod(steps, run.steps_per_epoch)
    warning = (
        f"# The run diverged at step {run.steps:,}. This stops at step {steps:,}, where its loss was lowest."
    )
    lines = [
        *[warning] * run.has_diverged,
        "import numpy as np",
        "import glassnet",
        "",
        f"X, y, X_test, y_test = {_spell(run.dataset.origin)}",
        f"net = {_spell(run.new_network, last=f'**{_spell(run.start)}' if run.start else '')}",
        f"optimizer = {_spell(run.new_optimizer)}",
    ]
    order = "np.arange(len(X))"
    if run.settings.order == "shuffled":
        lines.append(f"shuffler = np.random.default_rng({run.settings.seed})")
        order = "shuffler.permutation(len(X))"
    train = _spell(run.train, first="net, X[rows], y[rows], optimizer")
    lines += [f"for epoch in range({epochs}):", f"    rows = {order}", f"    {train}"]
    if more_steps:
        lines += [f"rows = {order}[:{more_steps * run.settings.batch}]  # The unfinished epoch.", train]
    lines.append(f'print("training loss:", net.loss_and_gradients(X, y, l2={run.settings.l2!r})[0])')
    lines.append('print("test loss:", net.loss_and_gradients(X_test, y_test)[0])')
    return "\n".join(lines) + "\n"


def _spell(call: partial[Any], first: str = "", last: str = "") -> str:
    """Write a call as source. Arguments go through `repr`, so a user's text can only ever be a string."""
    name = call.func.__name__
    module = "glassnet" if name in dir(glassnet) else call.func.__module__
    keywords = (f"{key}={value!r}" for key, value in call.keywords.items())
    return f"{module}.{name}({', '.join(filter(None, [first, *map(repr, call.args), *keywords, last]))})"
