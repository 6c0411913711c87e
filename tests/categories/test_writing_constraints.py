import pytest

from pytest_unbenchmaxxed._categories.writing.constraints import CONSTRAINTS
from pytest_unbenchmaxxed._categories.writing.text import Text

TEXT = Text("Big bold birds sing, loudly.\nYoung cats nap!\n\nPigs sing?")
LINE = {"unit": "line"}
CASES = [
    ("count", {"unit": "letter", "low": 42, "high": 42}, {"low": 43, "high": 50}),
    ("shape", LINE | {"counts": [2, 1]}, {"counts": [1, 2]}),
    ("lengths", LINE | {"counts": [5, 3, 2]}, {"counts": [5, 3]}),
    ("each", LINE | {"counted": "letter", "low": 8, "high": 22}, {"high": 21}),
    ("acrostic", LINE | {"end": "first", "letters": "BYP"}, {"end": "last"}),
    ("lipogram", {"letters": "e"}, {"letters": "eu"}),
    ("letter_count", {"letter": "b", "times": 3}, {"times": 2}),
    ("word_count", {"word": "sing", "times": 2}, {"word": "sin"}),
    ("word_at", LINE | {"number": 2, "position": 3, "word": "nap"}, {"number": 4}),
    ("word_order", {"words": ["bold", "pigs"]}, {"words": ["bold", "sing"]}),
    ("banned", {"words": ["cat"]}, {"words": ["cats"]}),
    ("no_repeats", {"length": 5}, {"length": 4}),
    ("longest", {"length": 6}, {"length": 5}),
    ("chain", LINE | {"by": "letter"}, {"by": "word"}),
    ("alliteration", LINE | {"number": 1, "letter": "b", "run": 3}, {"run": 4}),
    ("commas", {"times": 1}, {"times": 0}),
    ("marks", {"marks": ".!?"}, {"marks": ".?!"}),
    ("word_lengths", LINE | {"number": 2, "lengths": [5, 4, 3]}, {"number": 3}),
    ("length_count", {"length": 4, "times": 5}, {"times": 4}),
    ("initial_count", {"letter": "s", "times": 2}, {"times": 1}),
]


@pytest.mark.parametrize(("kind", "fields", "change"), CASES, ids=[case[0] for case in CASES])
def test_a_constraint_holds_and_its_neighbour_does_not(kind, fields, change):
    met, broken = CONSTRAINTS.validate_python([{"kind": kind} | fields, {"kind": kind} | fields | change])
    assert met.judge(TEXT)[0]
    assert not broken.judge(TEXT)[0]
    assert met.wording() != broken.wording()


def test_neighbours_are_compared_across_sentences():
    length, initial = CONSTRAINTS.validate_python(
        [{"kind": "neighbours", "differ": differ} for differ in ("length", "initial")]
    )
    assert [each.judge(Text("I ran. Run on."))[0] for each in (length, initial)] == [False, False]
    assert [each.judge(Text("I ran. Walk on."))[0] for each in (length, initial)] == [True, True]
