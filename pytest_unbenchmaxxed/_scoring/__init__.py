"""Verdicts -> scorecard -> gate, as pure functions.

`sheets` adds up one contestant's verdicts, `intervals` has the statistics, `rows` ranks, `tally` builds the
scorecard and `gate` judges it. It imports only plain data and `_wording`.
"""
