"""Data sets, their transforms and their converters."""
