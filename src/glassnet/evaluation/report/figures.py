"""Plots as parts of the page."""

import base64

from matplotlib.axes import Axes

from glassnet import plot
from glassnet.evaluation.markup import Html, tag


def new_axes() -> Axes:
    """Small enough that its text can still be read on a phone."""
    return plot.detached_axes((4.4, 3.2))


def figure(ax: Axes, caption: str = "", title: str = "") -> Html:
    """As an image, an SVG can neither run anything nor restyle the page. The browser sets the caption and title."""
    source = Html(f"data:image/svg+xml;base64,{base64.b64encode(plot.as_svg(ax)).decode()}")
    picture = tag("img", src=source, alt="Plot: " + ": ".join(filter(None, [title, ax.get_title("left")])))
    return tag("figure", title and tag("h3", title), picture, caption and tag("figcaption", caption))


def side_by_side(*parts: str, style: str = "pair") -> Html:
    return tag("div", *parts, class_=style) if parts else Html()
