"""Whatever lies outside the subset is refused with its file, its line and what to write instead."""

import pytest

from foldproof_proof.suite import Suite
from foldproof_verif.program import Program
from foldproof_verif.queries import proof
from foldproof_verif.source import RefusalError

HEAD = """\
from dataclasses import dataclass
from foldproof_kernel.spec import decreases
@dataclass(frozen=True)
class Box:
    size: int
"""
FUNCTION = "def f(n: int, box: Box, v: tuple[int, ...]) -> int:\n"
FIRST_LINE = HEAD.count("\n") + 1


def refusal(source):
    with pytest.raises(RefusalError) as caught:
        suite = Suite(program=Program.from_text({"toy": source}))
        for function in suite.functions:
            proof(suite.program, function)
    return str(caught.value)


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("n = n / 2", "use integers and `//`"),
        ("n = 0.5", "use integers and `//`"),
        ("n = open(n)", "the subset has no I/O"),
        ("print(n)", "the subset has no I/O"),
        ("with n: n = 1", "do it in the caller"),
        ("box.size = 1", "replace(...)"),
        ("v[0] += 1", "replace(...)"),
        ("n = v.count(1)", "write a function"),
        ("w = [n]", "use a tuple or record"),
        ("global g", "return a new value"),
        ("for x in v: n = x", "over a generator, or `while`"),
        ("raise ValueError", "return the old state and a reason"),
        ("yield n", "write a plain function"),
        ("n = len('text')", "code points or bytes"),
        ("n = 1 if n is box else 0", "compare with `==`"),
        ("n = 1 if v else 0", "as in `len(x) > 0`"),
        ("n = n + (n > 0)", "expected int but found bool"),
        ("n = box.width", "Box has no field `width`"),
        ("n = f(n, box, v)", "use a `while` loop"),
        ("while n > 0: n = n - 1", "decreases(lambda: ...)"),
        ("v = v[::2]", "cannot have a step"),
        ("v = tuple(x for x in v if x > 0)", "in a `while` loop"),
        ("n = later\n    later = 1", "assign it before"),
        ("n = n ** 2", "Power is outside the subset"),
        ("n = (", "this is not Python"),
    ],
)
def test_a_statement_is_refused_at_its_line(statement, advice):
    message = refusal(f"{HEAD}{FUNCTION}    {statement}\n    return n\n")
    assert advice in message
    assert message.startswith("toy.py:" if "not Python" in advice else f"toy.py:{FIRST_LINE + 1}: ")


@pytest.mark.parametrize(
    ("definition", "advice"),
    [
        ("import time", "from foldproof_kernel.x import y"),
        ("from time import monotonic", "stay with the caller"),
        ("from random import randrange", "stay with the caller"),
        ("from dataclasses import field", "may not be imported"),
        ("from foldproof_proof.hints import requires", "may not be imported"),
        ("async def g() -> int: return 1", "write a plain function"),
        ("def g(n): return n", "annotate every parameter"),
        ("def g(n: int = 1) -> int: return n", "pass every argument"),
        ("def g(n: float) -> int: return 1", "use int, bool, bytes"),
        ("def g(n: int) -> None: return", "return a value"),
        ("def g(n: int) -> int:\n    if n > 0: return n", "add a `return`"),
        ("class Plain: size: int", "@dataclass(frozen=True, slots=True)"),
        ("len(())", "move this into a def"),
    ],
)
def test_a_definition_is_refused_at_its_line(definition, advice):
    message = refusal(f"{HEAD}{definition}\n")
    assert message.startswith(f"toy.py:{FIRST_LINE}: ") and advice in message


def test_every_offence_is_listed_at_once():
    lines = refusal(f"import os\n{FUNCTION}    w = [n]\n    return n / 2\n").splitlines()
    assert [line.split(": ")[0] for line in lines] == ["toy.py:1", "toy.py:3", "toy.py:4"]


def test_windows_line_ends_change_nothing():
    source = f"{HEAD}{FUNCTION}    return n / 2\n"
    assert refusal(source.replace("\n", "\r\n")) == refusal(source)
