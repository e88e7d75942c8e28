"""Weights that others trained: converting them, and fetching the released ones."""
