"""The price model. A bill is in fresh input tokens, so it holds for any list price."""

from dataclasses import dataclass

BYTES_PER_TOKEN = 4


def count_tokens(data: str | bytes) -> int:
    size = len(data.encode(errors="surrogatepass") if isinstance(data, str) else data)
    return -(-size // BYTES_PER_TOKEN)


@dataclass(frozen=True)
class Usage:
    """The three kinds of input are disjoint."""

    fresh: int = 0
    read: int = 0
    written: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.fresh + self.read + self.written

    @property
    def missed(self) -> int:
        return self.fresh + self.written

    @property
    def read_share(self) -> float:
        return self.read / max(self.prompt, 1)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.fresh + other.fresh, self.read + other.read, self.written + other.written, self.output + other.output
        )


@dataclass(frozen=True)
class Prices:
    read: float = 0.1
    write: float = 1.25  # only a cache with breakpoints reports writes
    output: float = 5.0

    def bill(self, usage: Usage) -> float:
        return usage.fresh + usage.read * self.read + usage.written * self.write + usage.output * self.output
