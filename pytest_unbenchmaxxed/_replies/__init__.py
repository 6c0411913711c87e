"""Reply text -> the answer in it. The one reader for every category, teacher and reviewer.

It goes by form alone: nothing here runs code or knows the right answer. It imports nothing else of the
package, and takes time in proportion to the length of a reply.
"""

from pytest_unbenchmaxxed._replies.answers import normalise, read_answers, read_number, read_verdict
from pytest_unbenchmaxxed._replies.code import Flaw, Syntax, read_code
from pytest_unbenchmaxxed._replies.fences import (
    AS_TYPED,
    Heading,
    Segment,
    clean_text,
    fenced,
    outline,
    segments,
)
from pytest_unbenchmaxxed._replies.marks import without_thinking
from pytest_unbenchmaxxed._replies.texts import read_document, read_text

VERSION = 2
"""Goes up whenever a saved reply could be read differently. Version 1 is the reader of release 0.1."""

__all__ = [
    "AS_TYPED",
    "VERSION",
    "Flaw",
    "Heading",
    "Segment",
    "Syntax",
    "clean_text",
    "fenced",
    "normalise",
    "outline",
    "read_answers",
    "read_code",
    "read_document",
    "read_number",
    "read_text",
    "read_verdict",
    "segments",
    "without_thinking",
]
