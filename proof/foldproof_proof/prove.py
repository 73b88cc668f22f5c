"""Decides one claim: asks for a proof, and failing that for a witness, which is run on the real functions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foldproof_proof.cases import SIZES, generated_witness, solver_example, solver_witness
from foldproof_proof.suite import Claim, Suite
from foldproof_replay.run import ANNOTATION, FAILED, PASSED
from foldproof_replay.show import story
from foldproof_replay.shrink import simplified
from foldproof_replay.witness import Witness, save, to_json
from foldproof_verif.queries import Obligation, proof
from foldproof_verif.solvers import SOLVERS, solve
from foldproof_verif.source import RefusalError

PROVED = "proved"
REFUTED = "refuted"  # a witness fails on the real functions
BAD_ANNOTATION = "bad-annotation"  # a witness breaks a loop's invariant or measure on the real functions
UNDECIDED = "undecided"  # neither a proof nor a witness
VACUOUS = "vacuous"  # no example meets the premises
FAULT = "verifier-fault"  # the solver and the real functions disagree
REFUSED = "refused"  # outside the subset
UNSUPPORTED = "unsupported"  # rests on a claim that is not proved, or on itself


@dataclass(frozen=True)
class Options:
    solvers: Sequence[str] = SOLVERS
    seconds: float = 20.0  # for each query
    sizes: Sequence[int] = SIZES  # of tuples, in searches for a witness or an example
    smt2: Path | None = None
    verbose: bool = False
    witnesses: Path | None = None  # where they are saved


@dataclass
class Result:
    name: str
    verdict: str = PROVED
    solvers: dict[str, str] = field(default_factory=dict)  # each one's own verdict on the obligations
    seconds: dict[str, float] = field(default_factory=dict)
    queries: int = 0
    notes: list[str] = field(default_factory=list)
    witness: dict[str, Any] | None = None  # as a witness file holds it
    reached: list[str] = field(default_factory=list)
    relied_on: list[str] = field(default_factory=list)


def decide(suite: Suite, claim: Claim, options: Options) -> Result:
    """The verdict on this claim alone, taking those that it relies on for granted."""
    result = Result(claim.name)
    try:
        plan = proof(suite.program, claim.function)
        result.reached = [function.key for function in plan.reached]
        result.relied_on = [suite.name_of[function] for function in plan.relied_on]
        result.queries = len(plan.obligations)
        for solver in options.solvers:
            _discharge(plan.obligations, solver, options, result)
        if result.verdict != PROVED:
            refute(suite, claim, options, result)
        elif claim.is_theorem:
            _exemplify(suite, claim, options, result)
    except RefusalError as refusal:
        result.verdict = REFUSED
        result.notes.append(str(refusal))
    return result


def _discharge(obligations: Sequence[Obligation], solver: str, options: Options, result: Result) -> None:
    result.solvers[solver], result.seconds[solver] = PROVED, 0.0
    if options.smt2:
        for number, obligation in enumerate(obligations, 1):
            text = f"; {obligation}\n; unsat is a proof\n{obligation.query.text(solver)}"
            (options.smt2 / f"{result.name}.{number}.{solver}.smt2").write_text(text, "utf-8")
    for number, obligation in enumerate(obligations, 1):
        answer = solve(obligation.query, solver, options.seconds)
        result.seconds[solver] += answer.seconds
        if answer.status != "unsat":
            result.verdict = result.solvers[solver] = UNDECIDED
            result.notes.append(f"{solver} did not prove query {number} ({answer.seconds:.2f} s): {obligation}")
            if not options.verbose:
                return
        elif options.verbose and answer.seconds >= 0.1:
            result.notes.append(f"{solver} proved query {number} in {answer.seconds:.2f} s: {obligation}")


def refute(suite: Suite, claim: Claim, options: Options, result: Result) -> None:
    """Looks for a witness and replays it. The result changes only if one is found."""
    if not options.sizes:
        return
    witness = solver_witness(suite, claim, options.sizes, options.solvers[0], options.seconds)
    if witness is None and (witness := generated_witness(suite, claim)):
        result.notes.append("the solver found no witness within its limits; this one is a generated case")
    if witness is None:
        result.notes.append(f"no witness was found with tuples of up to {options.sizes[-1]}; it may need a lemma")
    else:
        _report(suite, claim, witness, options, result)


def _report(suite: Suite, claim: Claim, witness: Witness, options: Options, result: Result) -> None:
    outcome = witness.replay()
    result.verdict = {FAILED: REFUTED, ANNOTATION: BAD_ANNOTATION}.get(outcome.status, FAULT)
    if outcome.fails:
        witness = simplified(witness, suite.code)
    result.witness = to_json(witness)
    result.notes += ["counterexample:", *story(witness, suite.code)]
    if not outcome.fails:
        result.notes.append("it does not reproduce on the real functions, which is a fault of the verifier")
    if options.witnesses:
        path = options.witnesses / f"{claim.name}.json"
        save(witness, path)
        result.notes.append(f"saved; run it again with: foldproof replay {path}")


def _exemplify(suite: Suite, claim: Claim, options: Options, result: Result) -> None:
    """A theorem whose premises nothing meets says nothing."""
    witness = solver_example(suite, claim, options.solvers[0], options.seconds)
    if witness is None:
        result.verdict = VACUOUS
        result.notes.append(f"nothing with tuples of up to {SIZES[-1]} was found to meet its premises")
    elif witness.replay().status != PASSED:
        _report(suite, claim, witness, options, result)
