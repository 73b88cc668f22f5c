"""Random well-typed programs in the subset, with inputs. They are free to raise."""

import re
from dataclasses import dataclass
from textwrap import indent

from hypothesis import strategies as st

RECORDS = """
@dataclass(frozen=True, slots=True)
class Cell:
    size: int
    on: bool
@dataclass(frozen=True, slots=True)
class Row:
    cell: Cell
    items: tuple[int, ...]
"""
TYPES = {
    "int": "int",
    "bool": "bool",
    "bytes": "bytes",
    "cell": "Cell",
    "row": "Row",
    "ints": "tuple[int, ...]",
    "cells": "tuple[Cell, ...]",
    "rows": "tuple[Row, ...]",
    "bytess": "tuple[bytes, ...]",
}
PARAMETERS = {"a": "int", "b": "int", "p": "bool", "s": "bytes", "v": "ints", "w": "ints", "cs": "cells"}
PARAMETERS |= {"rs": "rows", "ps": "bytess"}
SIGNATURE = ", ".join(f"{name}: {TYPES[kind]}" for name, kind in PARAMETERS.items())
LONGEST = 6  # no range, tuple or loop is longer, so that the bounded encoding sees all of it

# In a form, <type> is any expression and <type> within {...} may use the names that the form's `for` binds.
FORMS = {
    "int": [
        *[f"(<int> {operator} <int>)" for operator in ("+", "-", "*", "//", "//", "%", "%")],
        *["(-<int>)", "abs(<int>)", "min(<int>, <int>)", "max(<int>, <int>, <int>)", "<cell>.size"],
        *["len(<ints>)", "len(<cells>)", "len(<bytes>)"],
        *["sum({<int>} FOR)", "sum({<int>} FOR)", "sum({<int>} FOR if {<bool>})", "sum({<int>} FOR FOR)"],
    ],
    "bool": [
        *[f"(<int> {operator} <int>)" for operator in ("<", "<=", ">", ">=", "==", "!=")],
        *["(<int> <= <int> < <int>)", "(<bool> and <bool>)", "(<bool> or <bool>)", "(not <bool>)", "<cell>.on"],
        *[f"(<{kind}> == <{kind}>)" for kind in ("bool", "ints", "bytes", "row")],
        *["(<cells> != <cells>)", "(<int> in <ints>)", "(<cell> not in <cells>)", "<bytes>.startswith(<bytes>)"],
        *["all({<bool>} FOR)", "any({<bool>} FOR)", "all({<bool>} FOR if {<bool>})", "any({<bool>} FOR FOR)"],
    ],
    "bytes": ["(<bytes> + <bytes>)", "<bytes>.join(<bytess>)", "b''.join(<bytess>)"],
    "cell": ["Cell(<int>, <bool>)", "Cell(on=<bool>, size=<int>)", "replace(<cell>, size=<int>)", "<row>.cell"],
    "row": ["Row(<cell>, <ints>)", "replace(<row>, items=<ints>)"],
    "ints": ["<row>.items", "(v + w)", "(v[:<int>] + w[<int>:])"],
}
ITEM_FORMS = ["<Ts>[<int>]", "<Ts>[-1]", "next(({<T>} FOR if {<bool>}), <T>)", "next({<T>} FOR if {<bool>})"]
TUPLE_FORMS = [
    *["<Ts>[<int>:<int>]", "<Ts>[:<int>]", "<Ts>[<int>:]", "(<T>,)", "(<T>, <T>, <T>)", "tuple({<T>} FOR)"],
    f"(<Ts> + <Ts>)[:{LONGEST}]",
]
RANGE = "range(max(<int>, -2), min(<int>, 4))"
SOURCES = [
    *[(f"<{kind}s>", [kind]) for kind in ("int", "int", "cell", "row")],
    *[(RANGE, ["int"]), (f"reversed({RANGE})", ["int"]), ("range(len(<ints>))", ["int"]), ("range(1, 3)", ["int"])],
    *[("reversed(<ints>)", ["int"]), ("pairwise(<ints>)", ["int", "int"]), ("enumerate(<cells>)", ["int", "cell"])],
]
ATOMS = {
    "int": ["0", "1", "2", "3", "(-1)", "(-2)"],
    "bool": ["True", "False", "(a < b)"],
    "bytes": ["b''", "b'a'", r"""b'"\xff'"""],
    "cell": ["Cell(a, p)"],
    "row": ["Row(Cell(b, p), v)"],
}


def _tuples(items):
    return st.lists(items, max_size=3).map(lambda parts: "(" + "".join(f"{part}, " for part in parts) + ")")


LITERALS = {
    "int": st.integers(-5, 5).map(str),
    "bool": st.booleans().map(str),
    "bytes": st.sampled_from([b"", b"a", b"ab", b'"\xff', b"\\u{61}"]).map(repr),
}
LITERALS["ints"] = _tuples(LITERALS["int"])
LITERALS["cell"] = st.builds("Cell({}, {})".format, LITERALS["int"], LITERALS["bool"])
LITERALS["row"] = st.builds("Row({}, {})".format, LITERALS["cell"], LITERALS["ints"])
LITERALS |= {f"{kind}s": _tuples(LITERALS[kind]) for kind in ("cell", "row", "bytes")}


@dataclass(frozen=True)
class Sample:
    """`source` defines `_f`. Its loop, if it has one, holds the word INVARIANT, to be replaced."""

    source: str
    inputs: dict[str, str]
    constant: frozenset[str]  # the inputs that are passed as literals, and so meet the simplifier, not the solver


class Writer:
    def __init__(self, random):
        self.choose = random.choice
        self.count = 0
        self.calls = {}

    def expression(self, kind, names, depth):
        if depth == 0 or self.choose(range(6)) == 0:
            known = [name for name in names if names[name] == kind]
            return self.choose(known + known[-1:] * 2 + ATOMS.get(kind, []))
        forms = [*FORMS.get(kind, []), "(<T> if <bool> else <T>)", *self.calls.get(kind, [])]
        if f"{kind}s" in TYPES:
            forms += [form.replace("<Ts>", f"<{kind}s>") for form in ITEM_FORMS]
        form = self.choose(forms).replace("<T>", f"<{kind}>")
        if kind in ("ints", "cells", "rows", "bytess") and self.choose(range(4)):
            form = self.choose(TUPLE_FORMS).replace("<Ts>", f"<{kind}>").replace("<T>", f"<{kind[:-1]}>")
        return self.fill(form, names, depth - 1)

    def fill(self, form, names, depth):
        inner, clauses = dict(names), []
        for _ in range(form.count("FOR")):
            source, kinds = self.choose(SOURCES)
            source = self.fill(source, inner, min(depth, 1))
            self.count += 2
            targets = {f"x{self.count + place}": kind for place, kind in enumerate(kinds)}
            inner |= targets
            clauses.append(f"for {', '.join(targets)} in {source}")

        def part(match):
            if match[0] == "FOR":
                return clauses.pop(0)
            return self.expression(match[1] or match[2], inner if match[1] else names, depth)

        return re.sub(r"FOR|\{<(\w+)>\}|<(\w+)>", part, form)

    def block(self, result, names, depth):
        forms = ["a = <int>", "b -= <int>", "v = <ints>[:3]", "p = <bool>", "assert <bool> or p"]
        if depth:
            forms += [f"if <bool>:\n    return <{result}>", "if <bool>:\nBLOCK"] * 2
            forms += ["if <bool>:\nBLOCK\nelif <bool>:\nBLOCK\nelse:\nBLOCK"]
        text = "\n".join(self.fill(self.choose(forms), names, 1) for _ in range(self.choose([1, 2])))
        return re.sub("BLOCK", lambda _: indent(self.block(result, names, depth - 1), "    "), text)

    def loop(self, result, names):
        names = names | {"i": "int"}
        head = self.fill("i = 0\nwhile i < 3 and (i < 1 or <bool>):\n", names, 1)
        body = ["invariant(lambda: INVARIANT)", "decreases(lambda: 3 - i)", self.block(result, names, 1), "i += 1"]
        return head + indent("\n".join(body), "    ")

    def function(self, name, result, shape):
        statements = {"expression": list, "branches": lambda: [self.block(result, PARAMETERS, 2)]}
        statements["loop"] = lambda: [self.loop(result, PARAMETERS)]
        body = [
            *statements[shape](),
            "return " + self.expression(result, PARAMETERS, 3 if shape == "expression" else 2),
        ]
        return f"def {name}({SIGNATURE}) -> {TYPES[result]}:\n" + indent("\n".join(body), "    ") + "\n"


@st.composite
def samples(draw, shape):
    # Uniform choices reach deep programs far more often than choices biased towards the first.
    random = draw(st.randoms(use_true_random=True))
    writer, source = Writer(random), RECORDS
    if shape == "branches":
        source += writer.function("_g", "int", shape)
        writer.calls["int"] = ["_g(<int>, b, p, s, w, v, cs, rs, ps)"] * 2
    source += writer.function("_f", random.choice(["int", "int", "int", "bool", "bool", *TYPES]), shape)
    inputs = {name: draw(LITERALS[kind]) for name, kind in PARAMETERS.items()}
    return Sample(source, inputs, frozenset(name for name in PARAMETERS if random.random() < 0.2))
