"""The admin route through which `foldproof mcp` collects a result."""

import json

from foldproof.access import holds_token
from foldproof.errors import Refusal
from foldproof.http.page import Page, Visit, json_page
from foldproof.wires.base import MALFORMED


def collect(visit: Visit) -> Page:
    if not holds_token(visit.settings.data_dir, visit.headers):
        raise Refusal("results are given only to the owner of the data folder", 403)
    try:
        asked = json.loads(visit.body)
        tool, arguments, call_id = asked["tool"], asked["arguments"], str(asked["id"])
    except MALFORMED:
        raise Refusal("the body must be a JSON object with tool, arguments and id") from None
    answer = visit.pipeline.services.handoff.collect(tool, arguments, call_id)
    return json_page({"text": answer.text, "failed": answer.failed})
