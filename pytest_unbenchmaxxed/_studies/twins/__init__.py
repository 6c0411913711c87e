"""Twins: public problems retold, so that remembering them no longer helps."""
