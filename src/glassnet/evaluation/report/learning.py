"""The report's account of the networks and their training."""

from glassnet import plot
from glassnet.evaluation.description import curve_unit, network_lines
from glassnet.evaluation.markup import Html, paragraph, section, tag
from glassnet.evaluation.report.figures import figure, new_axes, side_by_side
from glassnet.model.fitted import FittedModel
from glassnet.model.polynomials import Chebyshev
from glassnet.model.record import Curves
from glassnet.plot.canvas import GREEN
from glassnet.training.loop import History


def learning(model: FittedModel) -> Html:
    curves = model.curves
    if not curves.training:
        absent = (
            "It was solved exactly, in one step."
            if model.all(Chebyshev)
            else "It has no record of its training."
        )
        return section("How it learned", _what_it_is(model), paragraph(absent))
    ax = plot.loss(History(curves.training, curves.validation), new_axes())
    ax.set_xlabel(curve_unit(model))
    if ax.get_yscale() == "log":
        ax.yaxis.set_major_formatter("{x:g}")
    if curves.kept:
        ax.vlines(curves.kept, 0, 0.08, GREEN, transform=ax.get_xaxis_transform(), linewidth=3, label="kept")
        ax.legend(fontsize="small", bbox_to_anchor=(0, 0.08, 1, 0.92))  # Clear of the marks.
    words = tag("div", _what_it_is(model), *map(paragraph, _how_to_read(curves)))
    return section("How it learned", side_by_side(figure(ax), words))


def _what_it_is(model: FittedModel) -> Html:
    if bases := model.all(Chebyshev):
        return paragraph(f"The model is a polynomial of degree {bases[0].degree}.")
    count = len(model.networks())
    kind = "one network" if count == 1 else f"the average of {count} networks"
    return paragraph(
        f"The model is {kind}, with this many units in each layer:",
        *(tag("small", line) for line in network_lines(model)),
    )


def _how_to_read(curves: Curves) -> list[str]:
    lines = ["The loss is the error that training works to lower. It should fall, and then level off."]
    if curves.validation:
        lines.append(
            "The validation loss is measured on rows held out from training. Where it rises while the training "
            "loss falls, overfitting has begun."
        )
    if curves.kept:
        lines.append(
            f"The curves are the averages of the {len(curves.kept)} networks that were trained on the table, at "
            f"{len(curves.training)} checkpoints. The model was made from them. Each was kept as "
            "it was at its own best checkpoint, marked in green, so a later rise does no harm."
        )
    return lines
