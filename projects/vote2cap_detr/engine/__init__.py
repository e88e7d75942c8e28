"""Training stages, loops and hooks."""
