"""A simulated environment, worked through function calls and graded on its final state."""
