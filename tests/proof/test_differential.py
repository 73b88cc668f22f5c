"""The executor against CPython, on random programs, in both encodings. Set PROGRAMS for a longer run."""

import os
import re
from collections import Counter
from itertools import product

import pytest
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

from foldproof_verif.bounded import Bounded
from foldproof_verif.queries import counterexample, proof
from foldproof_verif.solvers import SOLVERS, Query, solve
from foldproof_verif.terms import shift
from foldproof_verif.trace import SAFETY
from foldproof_verif.unbounded import Unbounded
from support.programs import LONGEST, PARAMETERS, RECORDS, SIGNATURE, Sample, samples
from support.toys import IMPORTS, toy_suite

PROGRAMS = int(os.environ.get("PROGRAMS", "40"))
RAISED = object()


def on_cpython(sample):
    """The result, and the source with an invariant that lists the states in which its loop's condition was tested."""
    states = []
    space = {"__name__": __name__, "seen": lambda *state: states.append(state) is None}
    exec(IMPORTS + sample.source.replace("while ", "while seen(i, a, b, p, v) and "), space)
    try:
        result = eval(f"_f({', '.join(sample.inputs.values())})", space)
    except (ArithmeticError, AssertionError, IndexError, StopIteration, RuntimeError):
        result = RAISED
    listed = ["(i == {} and a == {} and b == {} and p == {} and v == {})".format(*state) for state in states]
    return result, sample.source.replace("INVARIANT", " or ".join(listed) or "True")


def claims_about(sample):
    """Theorems that the call `returns`, that it `agrees` with CPython, and that it `differs`."""
    result, source = on_cpython(sample)
    premise = " and ".join(f"{name} == {text}" for name, text in sample.inputs.items())
    call = ", ".join(text if name in sample.constant else name for name, text in sample.inputs.items())
    endings = {"returns": ""}
    if result is not RAISED:
        endings = {"agrees": f"assert result == {result!r}", "differs": f"assert result != {result!r}"}
    for name, ending in endings.items():
        source += f'def {name}({SIGNATURE}) -> None:\n "."\n requires({premise})\n result = _f({call})\n {ending}\n'
    suite = toy_suite(source)
    return suite.program, {name: suite.claims[name].function for name in endings}


def instantiated(query):
    """Names the small arguments of each function, since a quantifier is used only at terms that occur."""
    lines = []
    for name, places, sort in re.findall(r"\(declare-fun (\|.*?\|) \((Int[ Int]*)\) (\w+)\)", query.script):
        count = places.count("Int")
        for point in product(["(- 2)", "(- 1)", *"0123456"], repeat=count) if count < 3 else ():
            seen = f"seen{len(lines)}"  # a predicate, since a solver would simplify an equation away
            lines.append(f"(declare-fun {seen} ({sort}) Bool) (assert ({seen} ({name} {' '.join(point)})))")
    return Query(query.script.replace("(check-sat)", "\n".join([*lines, "(check-sat)"])))


def unproved(program, function, solver):
    for obligation in proof(program, function).obligations:
        if all(
            solve(query, solver, 2).status != "unsat" for query in (obligation.query, instantiated(obligation.query))
        ):
            return obligation
    return None


def compare(sample, solver):
    """Fails on any disagreement. Returns how far the proving encoding got, as it may be too cautious or too weak."""
    program, claims = claims_about(sample)
    for name, function in claims.items():
        # Division by a variable can defeat one solver.
        query = counterexample(program, function, LONGEST - 2).query
        witness = next((status for name in SOLVERS if (status := solve(query, name, 10).status) != "unknown"), None)
        assert witness == ("unsat" if name == "agrees" else "sat"), f"the bounded encoding is wrong about `{name}`"
    if "returns" in claims:
        assert unproved(program, claims["returns"], solver), "a call that raises was proved not to"
        return "raises"
    assert unproved(program, claims["differs"], solver), "a wrong result was proved"
    stuck = unproved(program, claims["agrees"], solver)
    return "proved" if stuck is None else "cautious" if stuck.checks[0].claim == SAFETY else "unproved"


@pytest.mark.parametrize("shape", ["expression", "branches", "loop"])
def test_random_programs(shape):
    outcomes = Counter()

    @settings(max_examples=PROGRAMS, phases=[Phase.generate])
    @given(samples(shape), st.sampled_from(SOLVERS))
    def check(sample, solver):
        note(sample.source)
        outcomes[compare(sample, solver)] += 1

    check()
    print(outcomes)
    # An encoding that proved nothing would never be wrong.
    assert outcomes["raises"] > 0 and outcomes["proved"] > 9 * (outcomes["cautious"] + outcomes["unproved"])


def one_expression(kind, expression, constant=(), **inputs):
    blank = {name: {"int": "0", "bool": "False", "bytes": "b''"}.get(kind, "()") for name, kind in PARAMETERS.items()}
    source = f"{RECORDS}def _f({SIGNATURE}) -> {kind}:\n    return {expression}\n"
    return Sample(source, blank | {name: repr(value) for name, value in inputs.items()}, frozenset(constant))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("constant", ["", "b", "ab"])
@pytest.mark.parametrize(("a", "b"), [(7, 2), (-7, 2), (7, -2), (-7, -2), (-6, 3), (0, -1), (1, 0)])
def test_division_and_modulo_of_negatives(a, b, constant, solver):
    sample = one_expression("tuple[int, ...]", "(a // b, a % b)", constant, a=a, b=b)
    assert compare(sample, solver) == ("proved" if b else "raises")


@pytest.mark.parametrize("a", [-4, -3, -1, 0, 2, 3, 4])
def test_slice_edges(a):
    for b in (-4, -1, 0, 1, 3, 4):
        sample = one_expression(
            "bool", f"v[a:b] == {(5, 6, 7)[a:b]} and v[a:] == {(5, 6, 7)[a:]}", a=a, b=b, v=(5, 6, 7)
        )
        assert compare(sample, "z3") == "proved"


@pytest.mark.parametrize(
    ("expression", "outcome"),
    [
        ("b != 0 and a // b > 0", "proved"),
        ("b == 0 or a // b > 0", "proved"),
        ("b == 0 and a // b > 0", "raises"),
        ("0 < b < a // b", "proved"),
        ("True if b == 0 else v[5] > 0", "proved"),
        ("all(a // x > 0 for x in v if x != 0)", "proved"),
        ("any(a // x > 0 for x in v)", "cautious"),
        ("all(a // x > 0 for x in v)", "raises"),
        ("any(a // x > 0 for x in reversed(v))", "raises"),
        ("next(a // x for x in v) > 0", "cautious"),
        ("next(x for x in v if x > 1) > 0", "raises"),
        ("v[b - 1] == 0", "cautious"),
        ("v[-2] == 1", "proved"),
        ("v[-3] == 1", "raises"),
    ],
)
def test_short_circuits_and_raising(expression, outcome):
    assert compare(one_expression("bool", expression, a=1, b=0, v=(1, 0)), "z3") == outcome


@pytest.mark.parametrize(("encoding", "complaint"), [(Bounded, "bounded encoding"), (Unbounded, "wrong result")])
def test_a_fault_in_either_encoding_is_noticed(monkeypatch, encoding, complaint):
    total = encoding.total
    monkeypatch.setattr(encoding, "total", lambda *arguments: shift(total(*arguments), 1))
    with pytest.raises(AssertionError, match=complaint):
        compare(one_expression("int", "sum(x for x in v)", v=(1, 2)), "z3")
