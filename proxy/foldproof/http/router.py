"""Send each request to an admin route, the pipeline or the relay, and turn what goes wrong into an answer."""

import logging
import traceback
from contextlib import closing
from urllib.parse import parse_qsl

from foldproof.errors import Refusal
from foldproof.exchange import Buffer, ClientLeft, UpstreamFailed
from foldproof.http.admin import ROUTES
from foldproof.http.client import JSON, Request
from foldproof.http.coding import DECODERS, coding_of
from foldproof.http.dial import Dialer
from foldproof.http.guards import ADMIN, check_caller, check_not_browsing, split_upstream
from foldproof.http.intake import Intake, admit, read_body
from foldproof.http.limits import Claim, Limits, Memory
from foldproof.http.page import Visit
from foldproof.http.passage import HOP, Passage
from foldproof.jsonio import dump
from foldproof.pipeline import Pipeline
from foldproof.settings import Settings
from foldproof.wires import route

log = logging.getLogger("foldproof")
PRIVATE = [("Cache-Control", "no-store"), ("X-Content-Type-Options", "nosniff"), ("Referrer-Policy", "no-referrer")]


def plain_error(status: int, message: str) -> bytes:
    return dump({"error": {"code": status, "message": message}})


def report_bug(error: BaseException) -> None:
    """The place and the type, but not the text, which could quote a key or a conversation."""
    log.error("internal error: %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


class Router:
    def __init__(self, settings: Settings, limits: Limits, pipeline: Pipeline, dialer: Dialer) -> None:
        self._settings = settings
        self._limits = limits
        self._pipeline = pipeline
        self._dialer = dialer
        self._memory = Memory(limits)

    def answer(self, request: Request) -> None:
        """A response that has begun and cannot be ended is left without its end, so that it never looks whole."""
        claim, found = Claim(self._memory), None
        try:
            check_caller(request.headers)
            if request.path.startswith(ADMIN):
                return self._admin(request, claim)
            origin, target = split_upstream(request.path)
            check_not_browsing(request.headers)
            if "websocket" in request.head.tokens("upgrade"):
                return request.respond(426, JSON, plain_error(426, "foldproof: use HTTP in place of a WebSocket"))
            if request.method == "POST" and HOP not in request.headers:
                found = route(target.partition("?")[0])
            with closing(Passage(request, origin, target, self._dialer, self._limits.keep_alive_seconds)) as passage:
                if not found or not _decodable(request):
                    return passage.relay()
                passage.intake = self._read(request, claim)
                return self._pipeline.handle(passage, *found)
        except ClientLeft:
            raise
        except Refusal as error:
            status, text = error.status, str(error)
        except UpstreamFailed as error:
            status, text = 502, str(error)
        except Exception as error:
            report_bug(error)
            status, text = 500, f"internal error ({type(error).__name__}); the proxy's log says where"
        finally:
            claim.release()
        if (request.method, status) != ("GET", 404):  # browsers ask for icons
            log.warning("%s (%d)", text, status)
        if not request.begun:
            request.respond(status, JSON, (found[0].error if found else plain_error)(status, f"foldproof: {text}"))
        return None

    def _read(self, request: Request, claim: Claim) -> Intake:
        admit(request.body, claim)
        request.invite_body()
        return read_body(request.body, coding_of(request.headers.get("content-encoding")), claim, self._pipeline.buffer)

    def _admin(self, request: Request, claim: Claim) -> None:
        path, _, query = request.path.partition("?")
        serve = ROUTES.get(("GET" if request.method == "HEAD" else request.method, path + "/" * (path == ADMIN)))
        if serve is None:
            raise Refusal("there is no such page", 404)
        admit(request.body, claim)
        request.invite_body()
        body = bytes(read_body(request.body, "", claim, Buffer).buffer)
        page = serve(Visit(self._settings, self._pipeline, dict(parse_qsl(query)), request.headers, body))
        request.respond(page.status, [("Content-Type", page.content_type), *PRIVATE, *page.headers], page.body)


def _decodable(request: Request) -> bool:
    coding = coding_of(request.headers.get("content-encoding"))
    if coding and coding not in DECODERS:
        log.warning("a request was relayed unfolded: its Content-Encoding is not gzip, deflate or zstd")
        return False
    return True
