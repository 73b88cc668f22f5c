"""Terms to SMT-LIB2 text."""

from collections import Counter
from collections.abc import Sequence

from foldproof_verif import terms as t
from foldproof_verif.terms import Term

# Triggers cannot hold a conditional, and solvers copy one into each instance of a quantifier, so these become unknowns.
_CONDITIONAL = ("ite", "min", "max")


def script(assertions: Sequence[Term], wanted: Sequence[Term] = ()) -> tuple[str, str]:
    """A script that ends in `check-sat`, and the command that then asks for the values of the wanted terms."""
    printer = _Printer([*assertions, *wanted])
    asserted = [f"(assert {printer.text(assertion)})" for assertion in assertions]
    asked = " ".join(map(printer.text, wanted))
    lines = [f"(set-logic {printer.logic})", *printer.declarations.values(), *printer.definitions, *asserted]
    return "\n".join([*lines, "(check-sat)", ""]), f"(get-value ({asked}))" if wanted else ""


def _number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def _constant(value: int | bool | bytes) -> str:
    if isinstance(value, bytes):
        return '"' + "".join(f"\\u{{{byte:x}}}" for byte in value) + '"'
    return str(value).lower() if isinstance(value, bool) else _number(value)


def _binders(names: Sequence[str]) -> str:
    return "(" + " ".join(f"({name} Int)" for name in names) + ")"


def _is_nonlinear(term: Term) -> bool:
    return term.op == "*" or (term.op in ("div", "mod") and term.args[1].op != "const")


class _Printer:
    """Writes each shared term once, as a definition, so that the text is as small as the graph."""

    def __init__(self, roots: Sequence[Term]) -> None:
        everything = list(t.subterms(roots))
        self._uses = Counter(arg for term in everything for arg in term.args * (2 if term.op in ("min", "max") else 1))
        self._texts: dict[Term, str] = {}
        self.declarations: dict[str, str] = {}
        self.definitions: list[str] = []
        if any(term.sort == t.BYTES or _is_nonlinear(term) for term in everything):
            self.logic = "ALL"
        else:
            self.logic = "UFLIA" if any(term.op == "triggered" for term in everything) else "QF_UFLIA"

    def text(self, term: Term) -> str:
        if term not in self._texts:
            self._texts[term] = self._shared(term, self._spell(term))
        return self._texts[term]

    def _shared(self, term: Term, text: str) -> str:
        name = f"t{len(self.definitions)}"
        if term.op in _CONDITIONAL and term.sort != t.BOOL and not term.free:
            self.definitions.append(f"(declare-const {name} {term.sort}) (assert (= {name} {text}))")
            return name
        if self._uses[term] < 2 or term.op in ("const", "var", "app", "pattern") or len(text) < 40:
            return text
        parameters = [variable.value for variable in t.free_variables(term)]
        self.definitions.append(f"(define-fun {name} {_binders(parameters)} {term.sort} {text})")
        return f"({name} {' '.join(parameters)})" if parameters else name

    def _spell(self, term: Term) -> str:
        if term.op == "nonneg":
            return self._comparison(term.args[0])
        args = [self.text(arg) for arg in term.args]
        match term.op:
            case "const":
                return _constant(term.value)
            case "var":
                return str(term.value)
            case "app":
                name = f"|{term.value}|"
                self.declarations[name] = f"(declare-fun {name} ({' '.join(['Int'] * len(args))}) {term.sort})"
                return f"({name} {' '.join(args)})" if args else name
            case "sum":
                return self._sum(term.value[0], list(zip(term.args, term.value[1:], strict=True)))
            case "min" | "max":
                return f"(ite ({'<=' if term.op == 'min' else '>='} {args[0]} {args[1]}) {args[0]} {args[1]})"
            case "is_bytes":
                return f"(str.in_re {args[0]} (re.* (re.range {_constant(bytes([0]))} {_constant(bytes([255]))})))"
            case "pattern":
                return f":pattern ({' '.join(args)})"
            case "triggered":
                return f"(forall {_binders(term.value)} {'(! ' + ' '.join(args) + ')' if args[1:] else args[0]})"
        return f"({term.op} {' '.join(args)})"

    def _sum(self, constant: int, scaled: Sequence[tuple[Term, int]]) -> str:
        items = [self.text(atom) if by == 1 else f"(* {_number(by)} {self.text(atom)})" for atom, by in scaled]
        items += [_number(constant)] if constant or not items else []
        return f"(+ {' '.join(items)})" if items[1:] else items[0]

    def _comparison(self, non_negative: Term) -> str:
        constant, scaled = t.parts(non_negative)
        pairs = list(scaled)
        small = self._sum(max(-constant, 0), [(atom, -by) for atom, by in pairs if by < 0])
        return f"(<= {small} {self._sum(max(constant, 0), [(atom, by) for atom, by in pairs if by > 0])})"
