"""What the verdicts in the store say about contestants, tasks and recipes, by item response theory."""
