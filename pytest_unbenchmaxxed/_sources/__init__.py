"""Where tasks come from: a model teacher, the built-in one, or the user's files, packs and data sets.

`outline` and `importing` draw up a suite, and `teaching` fills its slots from `recipes`.
It may import `_categories`, `_calls` and all below them.
"""
