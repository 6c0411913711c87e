from pytest_unbenchmaxxed._categories.functions.families.composition import Composition, fill, numbered


def test_fill_indents_blocks_drops_empty_ones_and_leaves_parts_alone():
    template = """
        def f():
            $nothing
            $body
            return $value
    """
    body = """
        if x:
            y = "$value"
    """
    assert fill(template, nothing="", body=body, value=3) == (
        'def f():\n    if x:\n        y = "$value"\n    return 3'
    )


def test_an_absent_rule_takes_no_number():
    assert numbered(["a", "", "b"]) == "1. a\n2. b"


def test_repr_shows_nothing_of_the_task():
    assert "secret" not in repr(Composition(*["secret"] * 6))
