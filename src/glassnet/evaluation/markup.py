"""HTML from text. Whatever is not already `Html` is escaped, so users' names cannot become markup."""

import html
from collections.abc import Iterable, Sequence

from glassnet.text import printable


class Html(str):
    """Markup that is safe as it is."""


def join(parts: Iterable[str]) -> Html:
    return Html("".join(part if isinstance(part, Html) else html.escape(printable(part)) for part in parts))


def lines(text: str) -> Html:
    return Html("\n".join(join([line]) for line in text.split("\n")))


def tag(name: str, *content: str, **attributes: str) -> Html:
    """`class_` stands for the attribute `class`."""
    pairs = "".join(f' {key.rstrip("_")}="{join([value])}"' for key, value in attributes.items() if value)
    return Html(f"<{name}{pairs}>" + ("" if name == "img" else f"{join(content)}</{name}>"))


def paragraph(*content: str) -> Html:
    return tag("p", *content)


def bullets(items: Iterable[str]) -> Html:
    return tag("ul", *(tag("li", item) for item in items))


def section(title: str, *content: str) -> Html:
    return tag("section", tag("h2", title), *content)


def table(rows: Sequence[Sequence[str]], left: int = 1, style: str = "", has_header: bool = True) -> Html:
    """The first `left` columns are set to the left, and the rest to the right."""
    rendered = list[Html]()
    for row in rows:
        name = "th" if has_header and not rendered else "td"
        rendered.append(
            tag("tr", *(tag(name, cell, class_="number" * (i >= left)) for i, cell in enumerate(row)))
        )
    return tag("div", tag("table", *rendered, class_=style), class_="scroll")
