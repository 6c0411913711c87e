"""HTML from Python values. A string is text, and is escaped, unless it was made here."""

from collections.abc import Iterable
from html import escape

from pytest_unbenchmaxxed._wording import plain


class Html(str):
    __slots__ = ()


Content = str | Iterable["Content"] | None


def join(content: Content) -> Html:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(escape(plain(content)))
    return Html("".join(map(join, content or ())))


def tag(selector: str, /, *content: Content, **attributes: str) -> Html:
    """`tag("td.number", "1", aria_label="one")` is `<td class="number" aria-label="one">1</td>`."""
    name, *classes = selector.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    pairs = "".join(f' {key.replace("_", "-")}="{escape(plain(value))}"' for key, value in attributes.items())
    return Html(f"<{name}{pairs}>" if name == "meta" else f"<{name}{pairs}>{join(content)}</{name}>")
