"""Four solvers for each search family, from greedy to tailored. See `__main__`."""
