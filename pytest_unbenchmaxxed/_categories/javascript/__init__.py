"""Function tasks in JavaScript, run by Node."""
