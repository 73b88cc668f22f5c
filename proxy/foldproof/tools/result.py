"""What a tool gives back."""

from dataclasses import dataclass

from foldproof.jsonio import Json


@dataclass(frozen=True, slots=True)
class Result:
    text: str
    failed: bool = False
    arguments: Json | None = None  # what the history shows in place of the call's own, so a summary is not seen twice


class Refused(Exception):
    """The call changes nothing, and the text tells the model why."""
