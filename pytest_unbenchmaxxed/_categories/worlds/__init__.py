"""The `worlds` category: questions about an invented world, whose answers a solver derives.

`category` validates, reviews and grades, and `prompts` words what models are told. It may import the
categories' shared modules, `_families` and the layers below them, and no other category.
"""
