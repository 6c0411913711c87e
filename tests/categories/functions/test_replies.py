import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pytest_unbenchmaxxed._languages.python import PYTHON
from pytest_unbenchmaxxed._replies import fenced, without_thinking

CODE = "import math\n\ndef solve(n):\n    return n * 3"
DRAFT = "```python\ndef solve(n): return 0\n```"
BLOCK = f"```python\n{CODE}\n```"


def extract(reply):
    code = PYTHON.extract(reply, "solve")
    return code and code.strip()


@pytest.mark.parametrize(
    "reply",
    [
        BLOCK,
        CODE,
        f"{BLOCK} Try it: ```python\nprint(solve(2))\n```",
        f"{BLOCK}\nTry it:\n```python\nresult = solve(2)\n```",
        f"{DRAFT}\nBetter:\n{BLOCK}",
        f"{BLOCK}\nIn short:\n```text\ndef solve(n): triple it\n```",
        f"```text\n{CODE}\n```",
        f"{CODE}\n```",
        f"{CODE}\n```\nThat is all.",
        f"```python\n{CODE}",
        f"```python\n{CODE}```",
        f"Here: ```py\n{CODE}\n```",
        f"~~~\n{CODE}\n~~~",
        f"```Python title='a.py'\n{CODE}\n```",
        f"```python\nx = 1\n{BLOCK}",
        "1. Do this:\n" + "\n".join(f"    {line}" for line in BLOCK.split("\n")),
        "\n".join(f"> {line}".rstrip() for line in BLOCK.split("\n")),
        "\ufeff" + BLOCK.replace("\n", "\r\n"),
        f"Here's my answer.\n\n{CODE}\n\nIt's linear, as you can see.",
        f"hmm {DRAFT}</think>{BLOCK}",
        f"<think>\n{DRAFT}\nthat's it</think>Here's mine:\n{CODE}",
        f"<THINKING>{DRAFT}</THINKING>\n{BLOCK}",
        f"I need no <think> tags.\n{BLOCK}",
    ],
)
def test_the_code_is_found(reply):
    assert extract(reply) == CODE


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot solve this.",
        "```python\n```",
        "```python\ndef solver(n): return 1\n```",
        f"<think>{DRAFT}",
        f"<think>{DRAFT}</think>I give up.",
        f"{DRAFT}</think>",
    ],
)
def test_no_code(reply):
    assert extract(reply) is None


@pytest.mark.parametrize(
    "code",
    [
        "T = {}\nfor i in range(5): T[i] = i * i\ndef solve(n): return T[n]\nprint(solve(1))",
        "def solve(s):\n    return s.split('</think>')[-1]",
        'def solve(s):\n    return "<think>" + s + "</think>"',
        "def solve(s):\n    return '```' + s",
        'def solve(s):\n    """Use:\n    ```python\n    solve(1)\n    ```\n    """\n    return s',
        "solve = lambda n: n",
        "def solve(n):\n    return (n +\n",
    ],
)
@pytest.mark.parametrize("form", ["{}", "Sure.\n```python\n{}\n```\nDone."])
def test_code_is_not_edited(code, form):
    assert extract(form.format(code)) == code.strip()


PROSE = st.text(st.sampled_from("ab '\".,:\n#*é"), max_size=40)


@given(before=PROSE, after=PROSE, literal=st.text(max_size=20), newline=st.sampled_from(["\n", "\r\n"]))
@example(before="'''", after="'''", literal="", newline="\n")
def test_any_prose_and_any_string_leave_the_block_intact(before, after, literal, newline):
    code = f"def solve():\n    return {literal!r}"
    reply = f"<think>{DRAFT}</think>{before}\n{fenced(code, 'python')}\n{after}"
    assert extract(reply.replace("\n", newline)) == code


@given(
    st.lists(st.sampled_from(["```", "\n", "def solve(", "):", " ", "</think>", "<think>", "x", "\0", "'"]))
)
def test_any_reply_gives_the_function_or_nothing(pieces):
    code = extract("".join(pieces))
    assert code is None or "def solve(" in code


def test_only_text_after_the_last_thought_counts():
    assert without_thinking("<think>a</think>b\n<think>c</think>d") == "d"
