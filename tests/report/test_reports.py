import json
import re
from html.parser import HTMLParser
from pathlib import Path

import jsonschema
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from pytest_unbenchmaxxed import Scorecard
from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._records import Look, Ruling
from pytest_unbenchmaxxed._report import append_summary, markdown, page, terminal, write_reports
from pytest_unbenchmaxxed._scorecard import GateRules
from tests.support.scorecards import (
    AWKWARD_LABELS,
    MIXED,
    NOW,
    PRIVATE,
    busy_scorecard,
    graded,
    identity,
    manifest,
    result,
    scorecard,
    with_verdicts,
)

SCHEMA = Path(__file__).parents[2] / "docs" / "report.schema.json"
FAULT = with_verdicts(1, ("fault",), fault="server error")
RULES = GateRules(baseline="a", min_score=0.5)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(re.sub("(?s)<style>.*?</style>", "", html))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def as_html(card):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown.render(card))


def squeezed(text):
    return "".join(text.split())


@pytest.fixture(
    params=[
        lambda card: terminal.render(card, width=80, color=False),
        lambda card: Page(as_html(card)).text,
        lambda card: Page(page.render(card)).text,
    ],
    ids=["terminal", "markdown", "html"],
)
def read(request):
    """What a person sees, without white space."""
    return lambda card: squeezed(request.param(card))


def test_every_row_shows_its_setup(read):
    setup = {
        "model": "m-1",
        "effort": "xhigh",
        "harness": "cli",
        "harness_version": "7.7",
        "tool_access": "shell",
    }
    text = read(scorecard(result(identity("a", notes=("unverified",), **setup), [10, 4, 10])))
    for expected in (*setup.values(), "unverified", "80", "67%"):
        assert expected in text


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"manifest": manifest(1)}, "public generator"),
        ({"manifest": manifest(1, teacher="files", origin="public")}, "public, static"),
        ({"manifest": manifest(1, teacher="files", left_out={"Set/32": "random"})}, "1 problem left out"),
        ({"manifest": manifest(1, teacher="files", left_out={"Set/32": "random"})}, "Set/32"),
        ({"manifest": manifest(1, teacher="m")}, "No reviewer checked"),
        ({"manifest": manifest(1, teacher="a"), "authors": {"a": identity("a")}}, "also the teacher"),
        ({"sandbox": "none"}, "without isolation"),
        ({"data_collection_allowed": True}, "Data collection was allowed"),
        ({"partial": True}, "partial run"),
        ({"problems": ["a worker crashed"]}, "a worker crashed"),
        ({"endpoints_seen": 4}, "3 days old, seen by 4 endpoints"),
        ({"reused_answers": 2}, "2 saved answers reused"),
    ],
)
def test_caveats_appear_when_they_apply(read, fields, words):
    usual = {"manifest": manifest(1, teacher="files", origin="files")}
    assert squeezed(words) in read(scorecard(result("a", [10]), **usual | fields))
    assert squeezed(words) not in read(scorecard(result("a", [10]), **usual))


def test_no_column_repeats_another(read):
    assert "Solved" not in read(scorecard(result("a", [10, 0])))
    text = read(scorecard(result("a", [[10, 5]])))
    assert "pass@1" in text and "Always" in text and "Solved" not in text
    assert "agenticcodingreasoning" in read(busy_scorecard(tasks=4))
    assert "bygroup" not in read(busy_scorecard(tasks=4, kinds=MIXED[1:]))


def test_rows_that_share_a_label_are_told_apart(read):
    assert "a(earlier)" in read(
        scorecard(result(identity("a", id="1"), [10]), result(identity("a", id="2"), [3]))
    )


@pytest.mark.parametrize(
    ("score", "shown"), [(1, "100"), (0.9999, "99"), (0.826, "83"), (0.125, "13"), (0.001, "1"), (0, "0")]
)
def test_only_a_perfect_score_reads_as_100_and_only_nothing_as_0(score, shown):
    assert wording.points(score) == shown


def test_no_score_is_shown_as_a_fraction(read):
    # Money, the flag's own value and the date's minutes are no scores.
    text = re.sub(r"\$[\d.]+|--ubx-margin0\.1", "", read(busy_scorecard(tasks=12, trials=2)))
    assert not re.findall(r"(?<![\d.])0\.\d\d(?![\d.%])", text)


@pytest.mark.parametrize("label", AWKWARD_LABELS, ids=range(len(AWKWARD_LABELS)))
def test_user_text_stays_text(label):
    card = busy_scorecard((label, label + "2"), tasks=4)
    shown = squeezed(wording.plain(label))
    for render in (as_html, page.render):
        found, usual = Page(render(card)), Page(render(busy_scorecard(("a", "a2"), tasks=4)))
        assert (found.tags, found.attributes) == (usual.tags, usual.attributes)
        assert squeezed(found.text).count(shown) >= 10
    assert as_html(card).count("<li>") == as_html(busy_scorecard(("a", "a2"), tasks=4)).count("<li>")
    assert not re.search(r"@\w|#\d", re.sub("<code>.*?</code>", "", as_html(card)))
    assert card.gate.sentence.isprintable()
    for width in (40, 80):
        text = terminal.render(card, width=width, color=False)
        assert shown in squeezed(text)
        assert all(line.isprintable() and cell_len(line) <= width for line in text.split("\n"))


def test_colour_changes_nothing_else():
    card = busy_scorecard(tasks=8)
    coloured, bare = (terminal.render(card, width=80, color=color) for color in (True, False))
    assert coloured != bare == re.sub(r"\x1b\[\d+m", "", coloured)


@pytest.mark.parametrize(
    "card",
    [
        busy_scorecard(trials=3, tasks=8),
        busy_scorecard(("a", "b"), tasks=501),
        scorecard(rules=RULES),
        scorecard(result("a", [FAULT]), result("b", [FAULT]), rules=RULES),
        scorecard(result("a", [with_verdicts(1, (None,))], partial=True), result("b", [0, 0])),
        scorecard(result("a", [graded(1, 10, usage={"cost_usd": 0})]), result("b", [0]), rules=RULES),
        scorecard(result("a", [10]), result("b", [10]), rules=GateRules(baseline="a", margin=0)),
    ],
    ids=["busy", "large", "empty", "all faults", "nothing graded", "free", "no margin"],
)
def test_files_follow_the_schema_and_leak_nothing(card, tmp_path):
    paths = write_reports(card, tmp_path / "new" / "reports")
    assert [path.name for path in paths] == [f"{card.suite}.{suffix}" for suffix in ("md", "json", "html")]
    assert sorted(paths[0].parent.iterdir()) == sorted([*paths, paths[0].parent / "latest"])
    texts = [path.read_text(encoding="utf-8") for path in paths]
    jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text())).validate(json.loads(texts[1]))
    assert Scorecard.model_validate_json(texts[1]).model_dump() == card.model_dump()
    assert PRIVATE not in "".join(texts) + terminal.render(card, width=80, color=False) + repr(card)
    assert not Page(texts[2]).attributes & {"src", "href"}


def test_the_published_schema_is_the_models():
    """CONTRIBUTING.md has the command that rewrites it."""
    assert json.loads(SCHEMA.read_text()) == Scorecard.model_json_schema()


def test_the_step_summary_is_appended_to(tmp_path):
    summary = tmp_path / "summary"
    summary.write_text("earlier step")
    card = scorecard(result("a", [10]))
    written = write_reports(card, tmp_path)
    append_summary(card, summary)
    assert summary.read_text() == "earlier step\n" + written[0].read_text()


def test_a_failed_write_keeps_the_old_report(tmp_path, monkeypatch):
    paths = write_reports(scorecard(result("a", [10])), tmp_path)
    before = {path: path.read_bytes() for path in paths}

    def fill_the_disk(path, text, encoding):
        path.write_bytes(b"half")
        raise OSError("no space left")

    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match="no space left"):
        write_reports(scorecard(result("a", [0])), tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before


def test_every_report_shows_earlier_verdicts_and_rows_with_fewer_tasks():
    settings = {
        "baseline": "a",
        "margin": 0.035,
        "min_score": None,
        "metric": "score",
        "tasks": 2,
        "trials": 1,
    }
    ruling = Ruling(verdict="inconclusive", candidates=("b",), ids=("a", "b"), **settings)
    rows = result("a", [10] * 4), result("b", [10] * 4), result("c", [10] * 2, unasked=(3, 4))
    looks = [Look(made=NOW, tasks=dict.fromkeys("abc", 2), ruling=ruling)]
    card = scorecard(*rows, current=rows[:2], rules={"baseline": "a"}, looks=looks)
    for text in (markdown.render(card), page.render(card), terminal.render(card, width=100, color=False)):
        assert "Earlier verdicts" in text and "margin 3.5" in text and "on 2 tasks" in text
