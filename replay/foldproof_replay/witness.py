"""Witness files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foldproof_replay.code import Code, Function, key_of, parameters
from foldproof_replay.data import WitnessError, decode, decode_fields, encode, outdated
from foldproof_replay.run import Replay, replay
from foldproof_replay.runs import LIMITS, STATE, TRANSITIONS, Run, Step, first_of_type, record_class, step_parameters

FORMAT = 1
LARGEST_FILE = 1 << 20


@dataclass(frozen=True)
class Witness:
    function: Function
    arguments: dict[str, Any]
    run: Run | None = None  # how the first state among the arguments is reached

    def replay(self) -> Replay:
        return replay(self.function, self.arguments)


def to_json(witness: Witness) -> dict[str, Any]:
    data = {"witness": FORMAT, "function": key_of(witness.function), "arguments": encode(witness.arguments)}
    if witness.run:
        steps = [{"step": step.name, "arguments": encode(step.arguments)} for step in witness.run.steps]
        data["run"] = {"limits": encode(witness.run.limits), "steps": steps}
    return data


def from_json(data: Any, code: Code) -> Witness:
    if not isinstance(data, dict) or type(data.get("witness")) is not int:
        raise WitnessError('this is not a witness: it has no "witness" number')
    if data["witness"] != FORMAT:
        raise outdated(f"it has format {data['witness']}, and this version reads format {FORMAT}")
    key = data.get("function")
    if not isinstance(key, str):
        raise WitnessError('"function" should name a theorem or a kernel function')
    function = code.function(key)
    if function is None:
        raise outdated(f"there is no theorem or kernel function {key!r}")
    arguments = decode_fields(data.get("arguments"), parameters(function), "arguments")
    if data.get("run") is None or first_of_type(function, STATE) is None:
        return Witness(function, arguments)
    return Witness(function, arguments, _run(data["run"], code))


def _run(data: Any, code: Code) -> Run:
    if not isinstance(data, dict) or not isinstance(data.get("steps"), list):
        raise WitnessError('run should be an object with a list of "steps"')
    steps = []
    for index, step in enumerate(data["steps"]):
        name, where = step.get("step") if isinstance(step, dict) else None, f"run.steps[{index}]"
        if not isinstance(name, str) or name not in TRANSITIONS:
            raise WitnessError(f'{where} should have a "step" that is one of {", ".join(TRANSITIONS)}')
        steps.append(Step(name, decode_fields(step.get("arguments"), step_parameters(code, name), where)))
    return Run(decode(data.get("limits"), record_class(code, LIMITS), "run.limits"), tuple(steps))


def save(witness: Witness, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(to_json(witness), indent=1) + "\n", "utf-8")


def load(path: Path, code: Code) -> Witness:
    with path.open("rb") as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise WitnessError(f"it is larger than {LARGEST_FILE:,} bytes, which no witness is")
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise WitnessError(f"this is not JSON: {error}") from None
    return from_json(data, code)
