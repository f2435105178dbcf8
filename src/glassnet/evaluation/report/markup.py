"""HTML from text. Whatever is not already `Html` is escaped, so users' names cannot become markup."""

import base64
import html
from collections.abc import Iterable, Sequence

from matplotlib.axes import Axes

from glassnet import plot
from glassnet.text import printable


class Html(str):
    """Markup that is safe as it is."""


def join(parts: Iterable[str]) -> Html:
    return Html("".join(part if isinstance(part, Html) else html.escape(printable(part)) for part in parts))


def tag(name: str, *content: str, **attributes: str) -> Html:
    """`class_` stands for the attribute `class`."""
    pairs = "".join(f' {key.rstrip("_")}="{join([value])}"' for key, value in attributes.items() if value)
    return Html(f"<{name}{pairs}>" + ("" if name == "img" else f"{join(content)}</{name}>"))


def paragraph(*content: str) -> Html:
    return tag("p", *content)


def section(title: str, *content: str) -> Html:
    return tag("section", tag("h2", title), *content)


def table(rows: Sequence[Sequence[str]], left: int = 1, style: str = "") -> Html:
    """The first row is the header. The first `left` columns are set to the left, and the rest to the right."""
    lines = (
        tag(
            "tr",
            *(tag("td" if n else "th", cell, class_="number" * (i >= left)) for i, cell in enumerate(row)),
        )
        for n, row in enumerate(rows)
    )
    return tag("div", tag("table", *lines, class_=style), class_="scroll")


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
