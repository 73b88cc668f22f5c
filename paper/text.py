"""How numbers and tables are written."""

from collections.abc import Iterable, Sequence


def size(tokens: float) -> str:
    """Three significant figures."""
    scale, suffix = next(pair for pair in ((1e9, "B"), (1e6, "M"), (1e3, "K"), (1, "")) if max(tokens, 1) >= pair[0])
    return f"{float(f'{tokens / scale:.3g}'):g}{suffix}"


def percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.01 else f"{share * 100:.2g}%"


def series(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def table(header: Sequence[str], rows: Iterable[Sequence[object]], numeric: bool = True) -> str:
    rule = ["---", *["--:" if numeric else "---"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))
