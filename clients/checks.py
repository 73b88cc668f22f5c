"""What must hold of a trial. Each check yields its faults."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from clients.setups import KEY
from clients.trial import FINISHED, READS, RULE, TASKS, Trial, note_mark, note_name
from foldproof.request.identity import is_random
from foldproof.sim.cache import prefixes
from foldproof.sim.provider import Record

SUMMARY = re.compile(r"Scripted summary of \w+ to \w+\.")
ANSWERS = {"context": "Passages from folded history", "compress": r"\bb\d+\b"}  # by the last word of a tool's name


def records(trial: Trial) -> list[Record]:
    return [record for task in trial.tasks for record in task]


def finishes(trial: Trial) -> Iterator[str]:
    for status, output, task in zip(trial.statuses, trial.outputs, trial.tasks, strict=True):
        if status or FINISHED not in output or not task or "peak context" not in output:
            yield f"a task did not finish behind the proxy (exit {status}): {output[-600:]}"
    yield from (f"the provider refused a request: {refusal}" for refusal in trial.refusals)


def reads_and_folds(trial: Trial) -> Iterator[str]:
    seen = "".join(record.request.newest for record in records(trial))
    if missed := [n for n in range(1, READS * len(TASKS) + 1) if note_mark(n) not in seen]:
        yield f"the model never saw notes {missed}"
    for number, task in enumerate(trial.tasks, 1):
        if sum(record.after_fold for record in task) < 2:
            yield f"task {number} had fewer than two folds"
    if any(KEY not in str(record.headers) for record in records(trial)):
        yield "a request lost its key"


def hides_calls(trial: Trial) -> Iterator[str]:
    """Read off the client's own record of the session, which must show the calls that were meant for it."""
    kept = b"".join(path.read_bytes() for path in trial.home.rglob("*") if path.is_file()).decode(errors="replace")
    if f"cat {note_name(1)}" not in kept:
        yield "the client's record of the session was not found"
    shown = [word for word in ("Scripted summary of", "search_context") if word in kept + "".join(trial.outputs)]
    if trial.setup.plugin and len(shown) < 2:
        yield "our calls did not go through the client"
    if shown and not trial.setup.plugin:
        yield f"a hidden call reached the client: {shown}"


def shows_each_summary_once(trial: Trial) -> Iterator[str]:
    for record in records(trial):
        if twice := [text for text, count in Counter(SUMMARY.findall(record.raw.decode())).items() if count > 1]:
            yield f"the model saw a summary twice: {twice}"
        if sum(tool.name.endswith("search_context") for tool in record.request.tools) != 1:
            yield "the model was not given exactly one set of tools"
    for before, record in pairwise(records(trial)):
        for call in before.reply.calls if before.reply else ():
            expected = ANSWERS.get(call.name.rpartition("_")[2])
            if expected and not re.search(expected, record.request.newest):
                yield f"the result of {call.name} did not reach the model: {record.request.newest[:300]}"


def resumes(trial: Trial) -> Iterator[str]:
    before, after = trial.tasks[0][-1].request.text, trial.tasks[1][0].request.text
    if not SUMMARY.findall(before) or SUMMARY.findall(before) != SUMMARY.findall(after):
        yield "the folds were lost on the resume"
    if any(note_mark(n) in after and note_mark(n) not in before for n in range(1, READS + 1)):
        yield "folded text came back on the resume"


def keeps_the_prefix(trial: Trial) -> Iterator[str]:
    for number, (before, record) in enumerate(pairwise(records(trial)), 1):
        old, new = (prefixes(r.request.model, r.request.pieces) for r in (before, record))
        excused = record.after_fold or (trial.setup.edits_history and record is trial.tasks[1][0])
        if new[: len(old)] != old and not excused:
            yield f"request {number} does not extend the one before"


def protects(trial: Trial) -> Iterator[str]:
    for request, task in zip(TASKS, trial.tasks, strict=True):
        for text in (request, RULE):
            if any(text not in record.request.system + record.request.text for record in task):
                yield f"the model lost sight of {text!r}"
    ids = {call.id for record in records(trial) for message in record.request.messages for call in message.calls}
    plain = sorted(id for id in ids if id and not is_random(id))
    if len(plain) > len(ids) // 10:  # now and then a random id looks regular, which only costs it its vouching
        yield f"call ids were not recognised as random: {plain[:3]}"


def faults(trial: Trial) -> list[str]:
    checks = (reads_and_folds, hides_calls, shows_each_summary_once, resumes, keeps_the_prefix, protects)
    return list(finishes(trial)) or list(dict.fromkeys(fault for check in checks for fault in check(trial)))
