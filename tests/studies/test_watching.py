import json
import re

import pytest

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._families import FAMILIES
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._studies.watching import page
from pytest_unbenchmaxxed._studies.watching.history import Night, read_history
from pytest_unbenchmaxxed._studies.watching.lines import lines_of
from pytest_unbenchmaxxed._studies.watching.study import EDITION
from tests.pins import pinning
from tests.support.histories import busy_history, night
from tests.support.scorecards import AWKWARD_LABELS

A, B, C = night(1, 24), night(2, 25), night(3, 0)
CLEAN = f"{A}\n{B}\n{C}\n"
HARD = {"settings": {"--ubx-difficulty": "hard"}}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (path := tmp_path / "nightly.jsonl").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_history(path)

    return read


@pytest.mark.parametrize(
    ("saved", "warning"),
    [
        (CLEAN.replace("\n", "\r\n"), ""),
        (CLEAN.replace("\n", "\r"), ""),
        (CLEAN.encode("utf-8-sig"), ""),
        (CLEAN.encode("utf-16"), ""),
        (f"\n{C}  \n\n{A}{B}\n{A}", ""),
        (f"{CLEAN}{night(3, None, graded_at='2027-01-01T00:00:00Z')}", ""),
        (f"{CLEAN}{night(3, 30, graded_at='2026-01-01T00:00:00Z')}", ""),
        (f"{A}\n<<<<<<< HEAD\n{B}\n||||||| base\n=======\n{C}\n>>>>>>> theirs\n", "merge conflict"),
        (CLEAN + night(4, 20)[:70], "line 4"),
        (f"{A}\n{B[:70]}{B}\n{C}", "line 2"),
        (CLEAN + night(4, 20, score=80), "line 4"),
        (CLEAN + night(4, 20, score=float("nan")), "line 4"),
    ],
    ids=range(12),
)
def test_a_history_as_users_leave_it_has_the_same_nights(read, saved, warning):
    history = read(saved)
    assert history.nights() == read(CLEAN).nights()
    assert warning in "".join(history.warnings) and bool(history.warnings) == bool(warning)
    assert read(history.text()).nights() == history.nights()


def test_adding_a_night_leaves_the_other_lines_as_they_were(read):
    kept = night(1, 24, remark="ours") + "\r\n" + B[:70]
    history = read(kept)
    history.add([added := Night.model_validate_json(C)])
    assert history.text() == f"{kept}\r\n{added.model_dump_json()}\r\n"


def test_a_first_line_that_was_cut_off_does_not_stop_the_watch(read):
    assert read(A[:70]).nights() == []


@pytest.mark.parametrize(
    ("saved", "fix"),
    [
        (json.dumps(json.loads(A), indent=2), "jq -c"),
        ("version https://git-lfs.example/spec/v1\noid sha256:00\n", "git lfs pull"),
        (CLEAN + night(4, 20, format=2), "upgrade"),
    ],
    ids=["indented", "a pointer", "newer"],
)
def test_what_is_no_history_is_refused(read, saved, fix):
    with pytest.raises(UsageError, match=fix):
        read(saved)


def test_a_regraded_night_keeps_its_place_and_a_gap_never_replaces_it(read):
    history, before = read(CLEAN), read(CLEAN).nights()
    history.add(Night.model_validate_json(night(9, passed, suite="s1")) for passed in (15, None))
    assert [(each.at, each.score) for each in history.nights()][:2] == [
        (before[0].at, 0.5),
        (before[1].at, before[1].score),
    ]
    assert len(history.lines) == 3


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (
            [A, B, C],
            "from 81.7 to 0.0 points for 1 night, probably beginning on 2026-03-03 (night 3, suite s3).",
        ),
        ([A, B, night(3, 0, served_models=["mini"])], "when its served model became mini"),
        ([A, B, night(3, None)], "has a gap"),
        ([A, B, night(3, None), night(4, 0)], "(night 4, suite s4)"),
        ([A, B, night(3, 0, **HARD)], "starts a new stretch, after a change of --ubx-difficulty"),
        ([A, B, night(3, 9, **HARD), night(4, 0)], "dropped from 81.7"),
        ([A, B, night(3, 0, "other"), night(4, 24)], "no sure drop: its level is 81.1 points after 3 nights"),
    ],
    ids=["drop", "served", "gap", "after a gap", "stretch", "stretch continued", "own line"],
)
def test_what_is_said_of_the_last_night(read, lines, words):
    line = lines_of(read("\n".join(lines)).nights())["prod"]
    assert words in line.sentence(line.nights[-1])


def test_the_line_breaks_at_a_gap_a_missed_day_and_a_new_stretch(read):
    lines = [
        A,
        B,
        night(3, None),
        night(4, 15),
        night(5, 15),
        night(7, 30),
        night(8, 30, **HARD),
        night(10, 6),
    ]
    drawn = page.render("n", lines_of(read("\n".join(lines)).nights()))
    assert [each.split() for each in re.findall('<polyline points="(.*?)"', drawn)] == [
        ["5.0,20.0", "15.0,16.67"],
        ["35.0,50.0", "45.0,50.0"],
        ["65.0,0.0"],
        ["75.0,0.0"],
        ["95.0,80.0"],
    ]


def test_the_page_shows_a_historys_text_as_text(read):
    drawn = page.render("n", lines_of(read(busy_history(AWKWARD_LABELS[1:6], nights=4)).nights()))
    assert "&lt;script&gt;" in drawn
    assert not re.search("<script|<img|<b onmouseover|\x1b|\u202e", drawn)


def test_changed_pins_need_a_new_edition():
    """Otherwise other tasks would pass for a drop. Raise `EDITION`, and put both values here."""
    # A family that is added starts a stretch by itself.
    counts = {"python": 8, "javascript": 4, "worlds": 3, "tools": 3, "writing": 2, "repo": 4, "search": 6}
    pins = [pinning.load(f"{kind}/{name}") for kind in counts for name in FAMILIES[kind][: counts[kind]]]
    assert (EDITION, derive(pins)[:12]) == (1, "84d2c5e2fc39")
