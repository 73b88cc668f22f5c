"""What is timed: a proxy in front of the scripted provider, and the bare hop that it is compared with."""

import http.client
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from foldproof.sim import Agent, BrokenReply, Provider, StockModel, Workload
from foldproof.sim.model import Range

WINDOW = 200_000
FOLDPROOF = (sys.executable, "-m", "foldproof")
INDENTED_RANGE = re.compile(r"\W+([mb]\d+)\W+([mb]\d+)")
GUESSED_TOKENS = 20_000
STRIDE = 12  # messages added between requests while a history is built, within the cache's look-back


class Served:
    """`foldproof serve`, in a process of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._port = folder, 0
        self._start()

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self._port}/bili/{{upstream}}"

    def restart(self) -> None:
        self.close()
        self._start()

    def close(self) -> None:
        self._process.terminate()
        self._process.communicate()

    def peak_megabytes(self) -> float:
        """Linux only, like the figure that it is compared with."""
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self._process.pid}/status").read_text())[0]) / 1000

    def stored_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())

    def _start(self) -> None:
        command = [
            *FOLDPROOF,
            "serve",
            "--port",
            str(self._port),
            "--window",
            str(WINDOW),
            "--data-dir",
            str(self.folder),
        ]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert self._process.stdout
        self._port = int(self._process.stdout.readline().rpartition(":")[2])


class _Sink(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def hop(body: bytes, samples: int = 9) -> float:
    """The time to post this body to a server that reads it and says nothing."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Sink) as sink:
        threading.Thread(target=sink.serve_forever, args=(0.01,), daemon=True).start()
        with closing(http.client.HTTPConnection("127.0.0.1", sink.server_port)) as connection:

            def post() -> None:
                connection.request("POST", "/", body)
                connection.getresponse().read()

            spent = median(seconds(post) for _ in range(samples))
        sink.shutdown()
    return spent


class AnyProxysModel(StockModel):
    """Another proxy may indent its list of ranges, size them its own way, and name some that cannot be folded."""

    def ranges(self, text: str) -> list[Range]:
        lines = (line for line in text.splitlines() if "not compressible" not in line)
        listed = filter(None, map(INDENTED_RANGE.match, lines))
        return super().ranges(text) or [Range(found[1], found[2], GUESSED_TOKENS) for found in listed]


class Conversation:
    """One agent at work, through the proxy at `base_url`, with a provider of its own."""

    def __init__(self, base_url: str, wire: str, seed: int, provider: Provider, work: Workload) -> None:
        self.provider, self.work = provider, work
        self.agent = Agent(wire, base_url.replace("{upstream}", provider.url), execute=work.execute)
        self.agent.headers["x-session-id"] = f"bench-{wire}-{seed}-{provider.port}"
        self.agent.timeout = 600
        self.malformed = 0

    def grow(self, messages: int, stride: int = STRIDE) -> None:
        while len(self.agent.history) < messages:
            self.work.fill(self.agent, min(len(self.agent.history) + stride, messages))
            self._send()

    def step(self) -> tuple[float, float, int]:
        """The seconds to the reply's first event and to its end, less the provider's, and how many rounds it took."""
        before = len(self.provider.requests)
        self._send()
        rounds, last = self.provider.requests[before:], self.agent.last
        return last.first_seconds - rounds[0].seconds, last.seconds - sum(r.seconds for r in rounds), len(rounds)

    def _send(self) -> None:
        """The scripted agent is stricter than real ones, so a reply that it rejects is counted, and the run goes on."""
        try:
            self.work.run(self.agent)
        except BrokenReply:
            self.malformed += 1
            self.work.fill(self.agent, len(self.agent.history) + 1)


@contextmanager
def conversation(base_url: str, wire: str, seed: int) -> Iterator[Conversation]:
    work = Workload(seed)
    with Provider(AnyProxysModel(work), window=WINDOW, keep=2) as provider:
        made = Conversation(base_url, wire, seed, provider, work)
        with made.agent:
            yield made
        if made.malformed:
            print(f"({made.malformed} replies above broke the {wire} protocol)", flush=True)
