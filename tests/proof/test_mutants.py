import ast
from dataclasses import asdict

import pytest

from foldproof_kernel.limits import default_policy
from foldproof_proof.mutants.changes import Mutant, mutants, without_hints
from foldproof_proof.mutants.cli import complaints, main, recorded_reasons
from foldproof_proof.mutants.hunt import GENERATED, SOLVED, SURVIVED, BaselineError, Hunter, Verdict
from foldproof_replay.code import Code
from support.toys import HINTS, toy_suite

KERNEL = Code.installed().kernel
LOOP = """
from foldproof_kernel.spec import decreases, invariant
def count(n: int) -> int:
    i = 0
    while i < n:
        invariant(lambda: 0 <= i < n)
        decreases(lambda: n + 5 - i)
        i = i + 1
    return i
"""


def test_the_default_settings_which_are_not_mutated():
    assert asdict(default_policy()) == {
        "tail_messages": 5,
        "tail_tokens": 5_000,
        "floor": 50_000,
        "step": 50_000,
        "least": 1_500,
        "clip": 8_000,
        "stub": 160,
        "receipt": 24,
        "tier2_blocks": 5,
        "tier3_blocks": 10,
    }


def changed_lines(text):
    return sorted(mutant.key.partition(": ")[2] for mutant in mutants("toy", text))


@pytest.mark.parametrize(
    ("expression", "changes"),
    [
        ("a <= b < c", ["a < b < c", "a <= b <= c"]),
        ("a and not b", ["a and b", "a or not b"]),
        ("(a) // (b) % c", ["(a) * (b) % c", "(a) // (b) // c"]),
        ("min(a, -1)", ["max(a, -1)", "min(a, -2)", "min(a, 1)"]),
        ("v[a:b - 1]", ["v[a + 1:b - 1]", "v[a:b + 1]", "v[a:b - 2]"]),
        ("reversed(range(a))", ["(range(a))", "reversed(range(a + 1))"]),
        ("(a not in v, True)", ["(a in v, True)", "(a not in v, False)"]),
    ],
)
def test_each_operator_bound_and_constant_is_changed_in_turn(expression, changes):
    assert changed_lines(f"def f():\n    return {expression}\n") == [f"return {change}" for change in changes]


def test_loop_annotations_and_default_settings_are_left_out():
    text = LOOP + "def default_policy() -> int:\n    return 5\n"
    assert changed_lines(text) == ["i = 1", "i = i + 2", "i = i - 1", "while i <= n:"]


def test_every_mutant_of_the_kernel_is_a_different_program():
    for module, (_, text) in KERNEL.items():
        programs = [text, *[mutant.text for mutant in mutants(module, text)]]
        assert len({ast.dump(ast.parse(program)) for program in programs}) == len(programs)


def test_every_recorded_survivor_is_a_mutant_of_todays_kernel():
    found = [mutant for module, (_, text) in KERNEL.items() for mutant in mutants(module, text)]
    keys = {mutant.key for mutant in [*found, *[mutant.swapped for mutant in found]] if mutant}
    assert set(recorded_reasons()) - keys == set()


def test_taking_out_hints_keeps_every_line_in_its_place():
    text = HINTS + "def claim(n):\n    use(\n        lemma, n\n    )\n    assert n\n"
    assert without_hints(text).splitlines()[2:] == ['    "hint"', "", "", "    assert n"]


def verdicts(kernel, assertion):
    theorem = f'from toy import count\ndef claim(n: int) -> None:\n "."\n assert {assertion}\n'
    hunter = Hunter(toy_suite(theorem, kernel))
    found = [hunter.hunt(mutant, lambda _: True) for mutant in mutants("toy", kernel)]
    return {verdict.mutant.key.partition(": ")[2]: verdict.how for verdict in found}


def test_a_strong_theorem_refutes_what_a_weak_one_lets_survive():
    assert set(verdicts(LOOP, "count(n) == max(n, 0)").values()) == {GENERATED}
    # The first two break the loop's invariant, and the last never ends.
    weak = {"while i <= n:": SURVIVED, "i = 1": SURVIVED, "i = i + 2": SURVIVED, "i = i - 1": GENERATED}
    assert verdicts(LOOP, "count(n) >= 0") == weak


def test_the_solver_finds_what_generated_cases_miss():
    kernel = "def count(n: int) -> bool:\n    return n * 7 > 86419753 * 7\n"
    assert verdicts(kernel, "count(n - 1234567) == (n - 1111111 > 86543209)")["return n * 7 >= 86419753 * 7"] == SOLVED


def test_joined_tuples_are_swapped_since_subtracting_them_proves_nothing():
    kernel = "def count(n: int) -> tuple[int, ...]:\n    return (n,) + (n,)\n"
    assert verdicts(kernel, "count(n) == (n, n)") == {"return ((n,)) + ((n,))": SURVIVED}


def test_a_theorem_that_already_fails_refutes_nothing():
    with pytest.raises(BaselineError, match="claim fails on the kernel as it is"):
        verdicts(LOOP, "count(n) == n")


def test_what_fails_a_run():
    refuted, survivor = (Verdict(Mutant("toy", "f", 1, frozenset(), how), how) for how in (GENERATED, SURVIVED))
    reasons = {survivor.mutant.key: "harmless"}
    assert complaints([refuted] * 19 + [survivor], reasons, ()) == []
    assert complaints([refuted] * 18 + [survivor], reasons, ()) == ["fewer than 95% of the mutants are refuted"]
    assert complaints([refuted] * 19 + [survivor], {}, ()) == ["no reason is recorded for 1 of the survivors"]
    assert complaints([refuted], reasons, ()) == ["a reason is recorded for what is no survivor: toy.f: survived"]
    assert complaints([refuted], reasons, ["other"]) == []


def test_one_module_of_the_real_kernel(capsys):
    assert main(["rounds"]) == 0
    assert "refuted (100.0%)" in capsys.readouterr().out
