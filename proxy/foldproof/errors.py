"""Errors that people read."""


class Refusal(Exception):
    """Something cannot be done, and the text says why. A command prints it; a request gets it with `status`."""

    def __init__(self, reason: str, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status
