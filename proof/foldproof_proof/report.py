"""Results as lines of text and as a JUnit report."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from foldproof_proof.prove import PROVED, Result
from foldproof_proof.suite import Suite


def lines(result: Result, width: int) -> list[str]:
    solvers = [f"{name} {verdict} {result.seconds[name]:5.2f}s" for name, verdict in result.solvers.items()]
    verdict = result.verdict if result.verdict == PROVED else result.verdict.upper()
    head = "  ".join([f"{verdict:9}", result.name.ljust(width), *solvers, f"{result.queries:3} queries"])
    return [head, *[f"    {line}" for note in result.notes for line in note.splitlines()]]


def write_junit(path: Path, suite: Suite, results: Sequence[Result], missed: Sequence[str]) -> None:
    root = ElementTree.Element("testsuite", name="foldproof verify")

    def add(topic: str, name: str, seconds: float, failure: str | None, notes: Sequence[str]) -> None:
        case = ElementTree.SubElement(root, "testcase", classname=topic, name=name, time=f"{seconds:.3f}")
        if failure:
            ElementTree.SubElement(case, "failure", message=failure).text = "\n".join(notes)

    for result in results:
        failure = None if result.verdict == PROVED else result.verdict
        add(suite.provable[result.name].topic, result.name, sum(result.seconds.values()), failure, result.notes)
    for key in missed:
        add("coverage", key, 0, "no theorem reaches it", ())
    root.attrib.update(tests=str(len(root)), failures=str(len(root.findall("*/failure"))))
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)
