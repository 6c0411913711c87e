"""The `writing` category: a text under interacting constraints, each checked by code.

`category` validates and grades, and `prompts` words what models are told. It may import the categories'
shared modules, `_families`, `_english` and the layers below them, and no other category.
"""
