"""Every theorem, and the totality of every kernel function, as a property of the real functions."""

import ast
from itertools import islice
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldproof_proof.cases import breed
from foldproof_proof.suite import Suite
from foldproof_replay.run import PASSED, UNMET
from foldproof_replay.samples import Sampler
from foldproof_replay.show import story
from foldproof_replay.shrink import simplified
from foldproof_replay.witness import Witness
from support.toys import toy_suite

SUITE = Suite()
LEAST_MET = 20
MOST_BRED = 3_000
ATTEMPTS = 10


def assertion_lines(claim):
    module = claim.function.module
    (function,) = [node for node in ast.parse(module.text).body if getattr(node, "name", "") == claim.function.name]
    return {(module.path, node.lineno) for node in ast.walk(function) if isinstance(node, ast.Assert)}


def assert_holds(witness, outcome, code):
    assert not outcome.fails, "\n".join(story(simplified(witness, code), code))


def parents(suite, claim, sampler):
    """Cases that meet the premises, and between them run every assertion."""
    sampler.random = Random(claim.name)
    met, unrun = [], assertion_lines(claim)
    for case in islice(breed(suite, claim, sampler), MOST_BRED):
        assert_holds(case.witness, case.outcome, suite.code)
        if case.outcome.status == PASSED:
            met.append(case.witness)
            unrun -= case.lines
        if len(met) >= LEAST_MET and not unrun:
            return met
    pytest.fail(f"vacuous: {len(met)} cases met the premises, and no case ran the assertions at {sorted(unrun)}")


def check(suite, claim, sampler):
    known, statuses = parents(suite, claim, sampler), []
    function = known[0].function

    @settings(max_examples=30)
    @given(st.randoms(use_true_random=True))
    def holds(random):
        sampler.random = random
        for attempt in range(ATTEMPTS):
            varied = attempt % 2 and sampler.varied(function, random.choice(known).arguments)
            witness = Witness(function, varied or sampler.arguments(function))
            outcome = witness.replay()
            assert_holds(witness, outcome, suite.code)
            if outcome.status != UNMET:
                break
        statuses.append(outcome.status)

    holds()
    assert PASSED in statuses, "vacuous: no example met the premises"


@pytest.fixture(scope="module")
def sampler():
    return Sampler(SUITE.code, Random(0))


@pytest.mark.parametrize("name", SUITE.claims)
def test_property(name, sampler):
    check(SUITE, SUITE.claims[name], sampler)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("requires(n < 0 < n)\n assert n == 1", "vacuous: 0 cases"),
        ("if n < 0 < n:\n  assert n == 1", "no case ran the assertions at .+'thm.py'"),
        ("assert n != 3", "assert n != 3"),
    ],
)
def test_a_vacuous_or_false_property_fails(body, complaint):
    suite = toy_suite(f'def claim(n: int) -> None:\n "."\n {body}\n assert n != 3 or n == 3\n')
    with pytest.raises((pytest.fail.Exception, AssertionError), match=complaint):
        check(suite, suite.claims["claim"], Sampler(suite.code, Random(0)))
