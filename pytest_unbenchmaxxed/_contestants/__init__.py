"""Who answers: a chat model, a coding agent, a model in the shell loop, a function, or a control.

`roster` turns `--ubx-models` into contestants. It may import `_categories`, `_calls` and all below them.
"""
