"""Runs SMT-LIB2 text on z3 and on cvc5, under a time limit. Each gets nothing but the text."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import cvc5
import z3

# Quantifiers are instantiated at their triggers alone, so a false goal comes back `unknown` and does not hang.
_PROVING = {
    "z3": ("auto_config false", "smt.mbqi false"),
    "cvc5": ("user-pat strict", "cbqi false", "cegqi false", "multi-trigger-linear false"),
}
SOLVERS = tuple(_PROVING)


@dataclass(frozen=True)
class Query:
    script: str
    values: str = ""  # the command that asks for a model; a query without one is a proof obligation

    def text(self, solver: str) -> str:
        """A file for that solver's stock program."""
        options = ("produce-models true",) if self.values else _PROVING[solver]
        return "".join(f"(set-option :{option})\n" for option in options) + self.script


@dataclass(frozen=True)
class Answer:
    status: str  # sat, unsat or unknown
    seconds: float  # of CPU time
    values: str = ""


def solve(query: Query, solver: str, seconds: float) -> Answer:
    started = time.process_time()
    run = {"z3": _z3, "cvc5": _cvc5}[solver](round(seconds * 1000))
    status = run(query.text(solver)).strip()
    if status not in ("sat", "unsat") and not status.startswith("unknown"):
        raise RuntimeError(f"{solver} did not understand a query: {status}")
    values = run(query.values) if status == "sat" and query.values else ""
    return Answer(status.split()[0], time.process_time() - started, values)


def _z3(milliseconds: int) -> Callable[[str], str]:
    # Options set by a script are global in z3, and would outlive it.
    z3.reset_params()
    context = z3.Context()
    z3.Z3_eval_smtlib2_string(context.ref(), f"(set-option :timeout {milliseconds})")
    return lambda text: str(z3.Z3_eval_smtlib2_string(context.ref(), text))


def _cvc5(milliseconds: int) -> Callable[[str], str]:
    terms = cvc5.TermManager()
    solver, symbols = cvc5.Solver(terms), cvc5.SymbolManager(terms)
    solver.setOption("tlimit-per", str(milliseconds))
    solver.setOption("incremental", "false")

    def run(text: str) -> str:
        parser = cvc5.InputParser(solver, symbols)
        parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, text, "query")
        output = []
        while not (command := parser.nextCommand()).isNull():
            output.append(command.invoke(solver, symbols))
        return "".join(output)

    return run
