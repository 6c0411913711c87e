"""Tasks that ask for one function, graded on what it returns."""
