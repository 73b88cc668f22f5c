"""What the model saw, kept as a tree of steps in SQLite."""
