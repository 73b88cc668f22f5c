"""Search over folded text, for the model's own queries and for the hint that follows a user's message."""
