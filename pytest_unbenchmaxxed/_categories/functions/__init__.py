"""The `python` and `javascript` categories: one function to write, graded on what it returns.

`category` is the way in. A task is validated by `building` (with `cases` and `selection`), is
stored as a `problem`, and judged by `grading`. This imports the shared kit and what lies below, but no other
category.
"""
