import json

import pytest

from pytest_unbenchmaxxed import Answer, Recipe, Rejected, Task
from tests.support.categories import installed

WRITING = installed("writing")
TEXT = "Big bold birds sing, loudly.\nYoung cats nap!\n\nPigs sing?"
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


def build(constraint):
    source = (
        f"# Animals\n\n## Spec\n\nWrite.\n\n## Constraints\n\n```json\n{json.dumps([constraint])}\n```\n\n"
        f"## Witness\n\n```text\n{TEXT}\n```\n"
    )
    return WRITING.build(source, Recipe(seed="tests", difficulty="easy"), 1, None, own=True)


def verdicts(task, text):
    return [outcome.verdict for outcome in WRITING.grade(task, Answer(text=text), None)]


@pytest.mark.parametrize(("kind", "fields", "change"), CASES, ids=[case[0] for case in CASES])
def test_a_constraint_holds_and_its_neighbour_does_not(kind, fields, change):
    met = build({"kind": kind} | fields)
    assert verdicts(met, TEXT) == ["pass"]
    with pytest.raises(Rejected, match="witness breaks a constraint") as broken:
        build({"kind": kind} | fields | change)
    wording = broken.value.feedback.partition("Constraint 1: ")[2].partition(" Found: ")[0]
    assert f"\n1. {wording}\n" not in met.prompt
    assert wording


def test_neighbours_are_compared_across_sentences():
    constraints = [{"kind": "neighbours", "differ": differ} for differ in ("length", "initial")]
    task = Task(prompt="", tests=2, data={"constraints": constraints, "witness": "", "fewest_words": 4})
    assert WRITING.explain(task, Answer(text="I ran. Run on."), None).count("Found: [('ran', 'run')]") == 2
    assert verdicts(task, "I ran. Run on.") == ["wrong", "wrong"]
    assert verdicts(task, "I ran. Walk on.") == ["pass", "pass"]
