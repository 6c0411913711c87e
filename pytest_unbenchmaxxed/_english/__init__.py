"""English text as code judges it: how it is split, the constraints that it can meet, and lists of words.

The `writing` category grades with it, and the `writing` families write with it. It imports only `_replies`
and `_records`.
"""
