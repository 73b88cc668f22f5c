"""What a route under /__bili/ is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass

from foldproof.jsonio import dump
from foldproof.pipeline import Pipeline
from foldproof.settings import Settings


@dataclass(frozen=True, slots=True)
class Visit:
    """Host and Origin have been checked. A route may raise Refusal."""

    settings: Settings
    pipeline: Pipeline
    query: Mapping[str, str]
    headers: Mapping[str, str]  # names in lower case
    body: bytes


@dataclass(frozen=True, slots=True)
class Page:
    body: bytes
    content_type: str = "application/json"
    status: int = 200
    headers: tuple[tuple[str, str], ...] = ()


def json_page(value: object) -> Page:
    return Page(dump(value))
