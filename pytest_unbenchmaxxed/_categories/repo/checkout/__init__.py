"""Tasks in a user's own repository, which its own tests grade. `_sources/checkout` makes them.

A `task` is some damage to the files of a `survey`. A `bench` runs tests on them, through `driver`.
"""
