"""Makes tasks from `--ubx-repo`, by damaging a copy of the user's own code.

`opening` has the repository surveyed (`copying`, `layout`, `surveying`) and plans the suite. `making` then
chooses each slot's functions, and `proving` damages them with `edits` and picks the tests to hide.
"""
