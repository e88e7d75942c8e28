"""Timing the product through the entry points that users call."""
