"""What the verdicts in the store say about contestants, tasks and recipes, by item response theory.

`history` reads them, `irt` fits them, `study` judges a suite and `aiming` plans one. It uses no other study.
"""
