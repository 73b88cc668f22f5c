"""The proxy's own routes. To add one, write a function from Visit to Page and give it a line here."""

from collections.abc import Callable

from foldproof.http.health import health
from foldproof.http.page import Page, Visit
from foldproof.plugin.route import collect
from foldproof.report import dashboard

ROUTES: dict[tuple[str, str], Callable[[Visit], Page]] = {
    ("GET", "/__bili/health"): health,
    ("GET", "/__bili/"): dashboard.page,
    ("GET", "/__bili/stats"): dashboard.overview,
    ("GET", "/__bili/conversation"): dashboard.conversation,
    ("GET", "/__bili/text"): dashboard.text,
    ("POST", "/__bili/collect"): collect,
}
