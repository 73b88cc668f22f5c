"""The proxy's own routes. To add one, write a function from Visit to Page and give it a line here."""

from collections.abc import Callable

from foldproof.http.health import health
from foldproof.http.page import Page, Visit

ROUTES: dict[tuple[str, str], Callable[[Visit], Page]] = {
    ("GET", "/__bili/health"): health,
}
