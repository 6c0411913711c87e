"""The pricing tool that the families `bug` and `feature` hand to a contestant."""
