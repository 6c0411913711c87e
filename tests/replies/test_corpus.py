"""The corpus, through each category's own grading where that needs no sandbox."""

import ast
import re
import textwrap
from types import SimpleNamespace

import pytest

from pytest_unbenchmaxxed._categories import taskfile
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._categories.worlds.category import WorldsCategory
from pytest_unbenchmaxxed._categories.writing.category import WritingCategory
from pytest_unbenchmaxxed._english.text import GENERIC
from pytest_unbenchmaxxed._languages.javascript import JAVASCRIPT
from pytest_unbenchmaxxed._languages.python import PYTHON
from pytest_unbenchmaxxed._records import Answer, Recipe, Task
from pytest_unbenchmaxxed._replies import read_number, read_text, read_verdict
from tests.replies import corpus
from tests.support.function_tasks import REFERENCE, SPEC, task_file

WRITING, RECIPE = WritingCategory(), Recipe(seed="tests", difficulty="easy")
BRIEF = WRITING.build(WRITING.compose(RECIPE), RECIPE, 10, None)
WITNESS = BRIEF.data["witness"]
PY = ("def solve(n):\n    return n * 3", "def solve(n):\n    return 0")
JS = ("function solve(n) {\n  return n * 3;\n}", "function solve(n) {\n  return 0;\n}")


def passes(category, task, reply):
    return all(each.verdict == "pass" for each in category.grade(task, Answer(text=reply), None))


def answers(reply, *expected):
    questions = [{"text": "How many coins, or who?", "answer": each, "options": []} for each in expected]
    data = {"world": "", "examples": [], "questions": questions}
    return passes(WorldsCategory(), Task(prompt="", tests=len(expected), data=data), reply)


def python_triples(reply):
    scope = {}
    try:
        exec(compile(ast.parse(PYTHON.extract(reply, "solve") or ""), "reply", "exec"), scope)
        return scope["solve"](4) == 12
    except (SyntaxError, NameError, KeyError):
        return False


def javascript_is(code, reply):
    def squeezed(text):
        return re.sub(r"[\s\u200b]", "", text)

    found = JAVASCRIPT.extract(reply, "solve") or ""
    return squeezed(found) == squeezed(code) and JAVASCRIPT.syntax_error(found) is None


def has_the_task(reply):
    try:
        file = taskfile.parse(reply)
        found = file.title, file.section("Spec"), file.code("Reference").strip(), file.code("Generator")[-3:]
    except Rejected:
        return False
    return found == ("Tolls", SPEC, REFERENCE, ")]\n")


def reader(right, wrong, accepts, label=""):
    def reads(template):
        return accepts(template.replace("@L", label).replace("@R", right).replace("@W", wrong))

    return SimpleNamespace(reads=reads, accepts=accepts, right=right)


READERS = {
    "python": reader(*PY, python_triples, "python"),
    "javascript": reader(*JS, lambda reply: javascript_is(JS[0], reply), "js"),
    "fenced python": reader(*(f"```python\n{each}\n```" for each in PY), python_triples),
    "fenced javascript": reader(*(f"```\n{each}\n```" for each in JS), lambda r: javascript_is(JS[0], r)),
    "worlds": reader(
        "Answer 1: 12\nAnswer 2: Oru",
        "Answer 1: 13\nAnswer 2: Vel",
        lambda reply: answers(reply, "12", "Oru"),
    ),
    "writing": reader(
        f"<text>\n{WITNESS}\n</text>", f"<text>\n{GENERIC[0]}\n</text>", lambda r: passes(WRITING, BRIEF, r)
    ),
    "number": reader("So 1368", "So 5", lambda reply: read_number(reply) == 1368),
    "verdict": reader("VERDICT: A", "VERDICT: B", lambda reply: read_verdict(reply, ["A", "B"]) == "A"),
}


def table(passing, missing):
    rows = [(name, each, True) for name, each in passing.items()]
    rows += [(f"misses: {name}", each, False) for name, each in missing.items()]
    return pytest.mark.parametrize(
        ("template", "right"), [pytest.param(*row, id=name) for name, *row in rows]
    )


def numbered(replies):
    return {str(number): each for number, each in enumerate(replies)}


@table(corpus.FORMATS_THAT_PASS, corpus.FORMATS_THAT_MISS)
def test_a_chat_format_is_read_alike_in_every_category(template, right):
    for form in (template, template.replace("\n", "\r\n")):
        assert [name for name, each in READERS.items() if each.reads(form) != right] == []


def test_a_teachers_file_is_found_in_every_chat_format():
    teacher = reader(task_file().rstrip(), f"Draft:\n{task_file(spec='A draft.')}", has_the_task)
    assert [name for name, each in corpus.FORMATS_THAT_PASS.items() if not teacher.reads(each)] == []


@table(corpus.CODE_THAT_PASSES, corpus.CODE_THAT_MISSES)
def test_dressed_code(template, right):
    for form in (template, f"<think>\n```@L\n@W\n```\n</think>\n{template}<|im_end|>"):
        assert [name for name in ("python", "javascript") if READERS[name].reads(form) != right] == []


FRAMES = ["@R", "Mine:\n```@L\n@R\n```\nDone.", "<think>Easy.</think>\n@R", "Mine:\n\n@R\n\nThat's all."]


@table(numbered(corpus.PYTHON_THAT_PASSES), numbered(corpus.PYTHON_THAT_MISSES))
def test_python_as_it_is_written(template, right):
    python = reader(template, "", python_triples, "py")
    assert [frame for frame in FRAMES if python.reads(frame) != right] == []


@pytest.mark.parametrize("code", corpus.JAVASCRIPT_THAT_PASSES)
def test_javascript_as_it_is_written(code):
    javascript = reader(code, "", lambda reply: javascript_is(code, reply), "node")
    assert [frame for frame in FRAMES if not javascript.reads(frame)] == []


@pytest.mark.parametrize("margin", [" ", "    ", "\t", "> ", "> > ", ">"])
def test_a_margin_on_every_line_changes_nothing(margin):
    def reads(each):
        return each.accepts(textwrap.indent(each.right, margin, lambda line: True))

    assert [name for name, each in READERS.items() if not reads(each)] == []


@pytest.mark.parametrize("frame", FRAMES[:3])
def test_a_fence_in_a_string_stays(frame):
    code = 'FENCE = """\n```\n"""\ndef solve(n):\n    return n * FENCE.count("`")'
    assert reader(code, "", python_triples, "py").reads(frame)


def test_a_python_block_is_no_javascript_answer():
    assert javascript_is(JS[0], f"```js\n{JS[0]}\n```\nIn Python:\n```python\nsolve = lambda n: n * 3\n```")


def test_escaped_html_is_code_again():
    assert python_triples("<pre><code>def solve(n):\n    return n * 3 if n &gt; 0 else 0</code></pre>")


@pytest.mark.parametrize("reply", corpus.LISTS_THAT_PASS)
def test_a_dressed_list_passes(reply):
    assert answers(reply, "1234", "Old Velrin")
    assert not answers(reply, "1235")


@pytest.mark.parametrize("reply", corpus.LISTS_THAT_MISS)
def test_a_hedged_or_wrong_list_misses(reply):
    assert not answers(reply, "12")


@table(numbered(corpus.TEXTS_THAT_PASS), numbered(corpus.TEXTS_THAT_MISS))
def test_a_dressed_text(template, right):
    assert reader(WITNESS, GENERIC[0], READERS["writing"].accepts).reads(template) == right


@pytest.mark.parametrize(
    "text",
    [
        "She typed </think> and left.",
        "One\n</think>\nTwo",
        'He said "<|im_end|>" once.',
        "No </text> ends it.",
    ],
)
def test_marks_in_a_text_stay(text):
    assert read_text(f"<think>Hm.</think>\n<text>\n{text}\n</text>", bool).strip() == text


@pytest.mark.parametrize(("reply", "right"), corpus.NUMBERS.items())
def test_a_dressed_number(reply, right):
    assert (read_number(reply) == 1368) == right


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("VERDICT: $\\boxed{\\text{B}}$", "B"),
        ("VERDICT: <B>", "B"),
        ("<verdict>B</verdict>", "B"),
        ("| Verdict | B |", "B"),
        ("Verdict\uff1a<|begin_of_box|>B<|end_of_box|>", "B"),
        ("VERDICT: \\boxed{A} or \\boxed{B}", None),
    ],
)
def test_a_dressed_verdict(reply, verdict):
    assert read_verdict(reply, ["A", "B"]) == verdict
