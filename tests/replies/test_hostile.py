"""Replies that are built to be slow, or to break the reader."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_unbenchmaxxed._categories.writing.category import extract
from pytest_unbenchmaxxed._languages.javascript import JAVASCRIPT
from pytest_unbenchmaxxed._languages.python import PYTHON
from pytest_unbenchmaxxed._replies import marks, read_answers, read_document, read_number, read_verdict

PIECES = [" ", "\n", "`", "```\n", "> ", "'", "/*", "</think>", "<text>", "<code>", "|", "\\", "a = b c\n"]


def assert_no_answer(reply):
    assert PYTHON.extract(reply, "solve") is None
    assert JAVASCRIPT.extract(reply, "solve") is None
    assert (read_answers(reply), read_number(reply), read_verdict(reply, ["CLEAR"])) == ({}, None, None)
    assert "secret" not in extract(reply) + read_document(reply)


@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_no_noise_brings_a_draft_back(pieces):
    draft = "# secret\ndef solve(): pass\nfunction solve() {}\nAnswer 1: 7\nVERDICT: CLEAR"
    assert_no_answer(f"<think>\n{draft}\n</think>Hm, 'so'.\n{''.join(pieces)}")


def test_an_answer_is_found_after_long_thinking_and_before_endless_tokens():
    thinking = "Answer 1: 8\n" + "Let me see. " * (marks.LONGEST_ANSWER // 10)
    tokens = "<pad>" * (marks.MOST_MARKS + 5)
    assert read_answers(f"{thinking}\n</think>Answer 1: 7{tokens}") == {1: ["7"]}
    assert_no_answer(f"<think>{thinking}")


@pytest.mark.heavy
@pytest.mark.parametrize("piece", PIECES)
def test_the_longest_reply_is_read_to_its_end(piece):
    """At this size, a reader that took quadratic time would never finish."""
    assert_no_answer(f"<|im_end|>{piece * (4_000_000 // len(piece))}")
