"""The `tools` category: a simulated environment, worked through function calls and graded on its last state.

`environment` checks and replays calls, with `driver` as its part inside the sandbox. `building` validates a
task file, `prompts` words what models are told, and `category` holds the conversation and grades. It may
import the categories' shared modules, `_families` and the layers below them, and no other category.
"""
