"""Jobs in a multi-file project, graded after the agent has gone.

A generated task (`building`, `generated`) expects what its checks observe of a reference. A pack's task
(`pack`) brings a check of its own, and one in a user's repository (`checkout`) goes by its tests.
It imports the shared kit and what lies below, but no other category.
"""
