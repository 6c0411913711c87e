"""Twins: public problems retold, so that remembering them no longer helps.

`study` adds them to a run and writes each: a `draft` comes from a teacher or from `renaming`,
and `proof` shows that it is the same problem. This may import what `_studies` may, but no other study.
"""
