"""What the page says of a run: the lessons' checkup, and what the test rows and a blow-up add to it."""

from glassnet.lessons.checkup import Checkup, Finding
from glassnet.playground.run import Run

_RISE, _GAP = 0.1, 0.3  # Shares of the baseline's loss.


def findings(run: Run, checkup: Checkup) -> list[Finding]:
    if run.has_diverged:
        return [_divergence(run)]
    found = [*checkup.findings(run.curve.by_epoch), _poor_on_test_rows(run, checkup)]
    return sorted(filter(None, found), key=lambda finding: not finding.is_fault)


def _divergence(run: Run) -> Finding:
    best, last = run.best, run.curve.points[-1]
    return Finding(
        f"Training diverged at step {run.steps:,}",
        f"The loss blew up from {best.loss:.3g} at step {best.steps:,} to {last.loss:.3g}. At a rate of "
        f"{run.settings.rate:g}, a step overshoots the minimum and lands where the slope is steeper, so the next "
        "one is longer and overshoots further. Choose a lower learning rate, or press Reset and watch it happen "
        "one step at a time.",
    )


def _poor_on_test_rows(run: Run, checkup: Checkup) -> Finding | None:
    now, best = run.curve.points[-1], run.curve.best_on_test
    has_turned = now.test_loss > best.test_loss + _RISE * checkup.baseline and now.loss < best.loss
    is_far_behind = now.test_loss > max(2 * checkup.loss, checkup.loss + _GAP * checkup.baseline)
    if not run.epochs or now.test_loss < checkup.loss or not (has_turned or is_far_behind):
        return None
    X, _, X_test, _ = run.dataset.rows
    gap = f"The loss is {checkup.loss:.3g} on the training rows, but {now.test_loss:.3g} on the test rows"
    outside = run.dataset.outside_training_range
    if outside.max() > len(X_test) / 2:
        return Finding(
            "Beyond the training range",
            f"{gap}. Of those, {outside.max():,} of {len(X_test):,} lie outside the range of "
            f"{run.dataset.inputs[int(outside.argmax())]} that it trained on, where no row holds the fit in place.",
        )
    turn = f", where it was down to {best.test_loss:.3g} at epoch {best.steps // run.steps_per_epoch:,}"
    return Finding(
        "Overfitting",
        f"{gap}{turn * has_turned}. The network is learning the accidents of its {len(X):,} training rows, which "
        "other rows do not share. Stop earlier, or try more training rows, fewer neurons or an L2 penalty.",
    )
