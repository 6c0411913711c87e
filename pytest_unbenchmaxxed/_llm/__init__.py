"""The only code that speaks to model servers."""
