"""The kinds of task. Each is a folder that validates, poses and grades, and words its prompts in `prompts`.

They share `protocol` (what a category provides), `taskfile` and `kit`, and `registry` finds them. They may
import `_families`, `_languages`, `_english` and the layers below those.
"""
