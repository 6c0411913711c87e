"""The `writing` category: a text under interacting constraints, each checked by code.

`building` validates a task file, `prompts` words what models are told, and `category` grades. It may import
the categories' shared modules, `_families`, `_english` and the layers below them, and no other category.
"""
