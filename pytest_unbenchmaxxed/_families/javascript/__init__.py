"""Families of `javascript` tasks. Their inputs are sized for Node, which runs a quadratic loop fast."""
