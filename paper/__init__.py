"""The paper, and the scripts behind each of its numbers. `python -m paper` makes it again."""
