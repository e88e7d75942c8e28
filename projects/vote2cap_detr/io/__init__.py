"""Scan files and checkpoints."""
