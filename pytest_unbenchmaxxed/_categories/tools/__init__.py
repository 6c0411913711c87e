"""The `tools` category: a simulated environment, worked through function calls and graded on its last state.

`environment` checks and replays calls, with `driver` as its part inside the sandbox. `category` validates,
holds the conversation and grades, and `prompts` words what models are told. It may import the categories'
shared modules, `_families` and the layers below them, and no other category.
"""
