"""A text under interacting constraints, each checked by code."""
