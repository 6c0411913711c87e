"""Answers -> verdicts, without pytest. A run calls it between waves, and so do the items and the workers.

It may import `_categories` and `_sandbox`. It holds no key and reads no store, since workers have neither.
"""
