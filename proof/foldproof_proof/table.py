"""Prints docs/theorems.md."""

from itertools import groupby

from foldproof_proof.suite import Suite

HEAD = """\
# Theorems

`make verify` proves these {theorems} theorems on z3 and on cvc5, for tuples of any length. It also proves that each of
the kernel's {functions} public functions ends and never raises, whatever it is given. A sentence here is the theorem's
docstring; the exact claim, with its premises, is the Python function. [Verification](verification.md) says what is
trusted.

This page is generated: `python -m foldproof_proof.table > docs/theorems.md`.
"""


def table(suite: Suite) -> str:
    theorems = [claim for claim in suite.claims.values() if claim.is_theorem]
    lines = [HEAD.format(theorems=len(theorems), functions=len(suite.claims) - len(theorems))]
    for module, claims in groupby(theorems, lambda claim: claim.function.module):
        topic = module.name.rpartition(".")[2]
        lines += [f"## [{topic}](../proof/foldproof_proof/theorems/{topic}.py)", ""]
        lines += [module.tree.get_docstring() or "", "", "| Theorem | Claim |", "|---|---|"]
        lines += ["| `{}` | {} |".format(claim.name, claim.sentence.replace("|", r"\|")) for claim in claims] + [""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(table(Suite()), end="")
