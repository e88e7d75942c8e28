"""Detection and caption metrics."""
