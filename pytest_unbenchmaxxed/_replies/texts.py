"""Finds long answers: a piece of writing, or a whole Markdown file."""

import re
from collections.abc import Callable
from itertools import pairwise

from pytest_unbenchmaxxed._replies.fences import Heading, Segment, clean_text, outline, segments
from pytest_unbenchmaxxed._replies.marks import Surroundings, opens_with_mark, passages, spoken
from pytest_unbenchmaxxed._replies.markup import WRAPPER, without_tags

_TEXT_TAG = re.compile(r"(?:\\?<|&lt;) ?(?P<closes>/)? ?text ?(?:\\?>|&gt;)", re.I)
_TEXT_LABEL = re.compile(r"^(?:text|txt|plaintext|markdown|md)\b")
_CONTINUES = re.compile(r" [a-z]")
_ALONE = re.compile(r"[*_`\"' \t]*+(?:\n|\Z)")
_TITLE = re.compile(r"\s*+#[^\S\n]")
_HEADING = re.compile(r"^ {0,3}#{1,6}[^\S\n]", re.M)
_GLUED_TO_THE_FENCE = re.compile(r"^(```+|~~~+)(?:</\w+>|<\|end_of_box\|>)\s*\Z", re.M)


def read_text(reply: str, is_long: Callable[[str], bool]) -> str:
    """The last text between `<text>` tags; else in an answer's tags or a fence; else the whole reply.

    What `is_long` refuses is too short to be the text. A sentence about the tags is never part of it.
    """
    said = passages(reply)[::-1]
    for tags in (_TEXT_TAG, WRAPPER):
        for passage in said:
            if body := _tagged(passage, tags, is_long):
                parts = list(segments(body))
                blocks = [each for each in parts if each.fenced and is_long(_words(each, is_long))]
                parts = blocks[-1:] if blocks and tags is WRAPPER else parts
                return without_tags("\n".join(_words(each, is_long) for each in parts))
    passage = next(filter(is_long, said), said[0] if said else "")
    parts = list(segments(passage))
    if blocks := [each for each in parts if each.fenced and is_long(_words(each, is_long))]:
        return without_tags(_words(blocks[-1], is_long))
    lines = "\n".join(_words(each, is_long) for each in parts).split("\n")
    around = "\n".join(line for line in lines if not _speaks_of_tags(line))
    return without_tags(_TEXT_TAG.sub("", around if is_long(around) else _last_inner(passage, is_long)))


def _speaks_of_tags(line: str) -> bool:
    first = _TEXT_TAG.search(line)
    return bool(first and (not first["closes"] or line[first.end() :].strip()))


def _last_inner(passage: str, is_long: Callable[[str], bool]) -> str:
    """With nothing else to grade, even tags in mid-sentence are meant."""
    return next(filter(is_long, reversed(_TEXT_TAG.split(passage)[2::4])), passage)


def _words(segment: Segment, is_long: Callable[[str], bool]) -> str:
    """With the text's first line, if that was begun on the fence's own."""
    begun = _TEXT_LABEL.sub("", segment.info).strip()
    is_text = "=" not in begun and (len(begun.split()) > 2 or is_long(begun))
    return f"{begun}\n{segment.text}" if is_text else segment.text


def _tagged(passage: str, pattern: re.Pattern[str], is_long: Callable[[str], bool]) -> str | None:
    """The last closed text, or failing that the last one left open."""
    around = Surroundings(passage)

    def is_spoken_of(tag: re.Match[str]) -> bool:
        if _ALONE.match(passage, tag.end()) and _ALONE.match(around.before(tag)):
            return False
        # A full stop may follow the real closing tag.
        in_sentence = around.is_mentioned(tag) and (not tag.lastgroup or _CONTINUES.match(passage, tag.end()))
        return bool(in_sentence) or (
            passage[tag.start() - 1 : tag.start()] in "`'\"" and around.is_quoted(tag)
        )

    tags = [tag for tag in pattern.finditer(passage) if not is_spoken_of(tag)]
    closed = left_open = None
    for tag, following in pairwise([*tags, None]):
        if tag is None or tag.lastgroup:
            continue
        body = passage[tag.end() : following.start() if following else None]
        if following and following.lastgroup:
            closed = body if is_long(body) else closed
        elif not following:
            body = body[: end.start()] if (end := pattern.search(body)) and end.lastgroup else body
            left_open = body if is_long(body) else None
    return closed or left_open


def read_document(reply: str) -> str:
    """A Markdown file as it was written, without the thinking, tokens, tags or fence around it."""
    text = clean_text(reply)
    # A file that opens with its title may be about marks, so only one that follows a block is taken as real.
    after_blocks = (after.text for block, after in pairwise(segments(text)) if block.closed)
    if not _TITLE.match(text) or any(map(opens_with_mark, after_blocks)):
        whole = (text[spans[0][0] : spans[-1][1]] for spans in reversed(spoken(text)))
        text = next((each for each in whole if _HEADING.search(WRAPPER.sub("\n", each))), "")
        opening = WRAPPER.match(text.lstrip())
        text = text.lstrip()[opening.end() :] if opening else text
    return _unfenced(_GLUED_TO_THE_FENCE.sub(r"\1", text))


def _unfenced(text: str) -> str:
    """Take off a fence around the whole file, though the file's own blocks may have fences as long."""
    first = next(iter(outline(text)), None)
    if not isinstance(first, Segment) or first.label not in ("", "markdown", "md", "text"):
        return text
    lines = text.split("\n")[first.line + 1 :]
    inside = outline("\n".join(lines))
    if not inside or not isinstance(inside[0], Heading) or "".join(lines[: inside[0].line]).strip():
        return text
    # Seen from inside, the outer closing fence opens a last block that nothing closes.
    last = inside[-1]
    ends = isinstance(last, Segment) and not last.closed and not last.info
    return "\n".join(lines[: last.line] if ends else lines)
