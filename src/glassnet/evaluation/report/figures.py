"""Plots as parts of the page."""

import base64

from matplotlib.axes import Axes

from glassnet import plot
from glassnet.evaluation.markup import Html, tag


def new_axes() -> Axes:
    """Small enough that its text can still be read on a phone."""
    return plot.detached_axes((4.4, 3.2))


def figure(ax: Axes, caption: str = "") -> Html:
    """As an image, an SVG can neither run anything nor restyle the page."""
    source = Html(f"data:image/svg+xml;base64,{base64.b64encode(plot.as_svg(ax)).decode()}")
    picture = tag("img", src=source, alt="Plot: " + ax.get_title("left").replace(r"\$", "$"))
    return tag("figure", picture, tag("figcaption", caption) if caption else "")


def side_by_side(*parts: str, style: str = "pair") -> Html:
    return tag("div", *parts, class_=style)
