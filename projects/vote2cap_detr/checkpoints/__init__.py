"""What a checkpoint records of its model, and whether its weights fit another."""
