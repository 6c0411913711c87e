from pytest_unbenchmaxxed._categories.functions.families.composition import fill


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
