"""Write a program that searches for a cheap solution to an optimisation problem, against the clock.

`building` makes a task, `problem` holds its data and runs programs on it through `drivers`, and `category`
grades. It may import the categories' shared modules, `_families`, `_languages` and the layers below them.
"""
