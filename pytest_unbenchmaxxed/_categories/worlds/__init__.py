"""The `worlds` category: questions about an invented world, whose answers a solver derives.

`building` validates a task file, `prompts` words what models are told, and `category` reviews and grades. It
may import the categories' shared modules, `_families` and the layers below them, and no other category.
"""
