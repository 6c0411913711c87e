"""The only code that runs untrusted code."""
