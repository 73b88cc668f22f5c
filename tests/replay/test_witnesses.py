import json
from random import Random

from foldproof_proof.prove import REFUTED, Options, decide
from foldproof_replay.code import THEOREMS, Code
from foldproof_replay.regression import as_test
from foldproof_replay.samples import Sampler
from foldproof_replay.show import UNREACHED, story
from foldproof_replay.shrink import shrink, simplified
from foldproof_replay.witness import Witness, from_json, to_json
from support.toys import toy_suite

CODE = Code.installed()
CLAIMS = [
    function
    for module in CODE.sources
    for name in vars(CODE.loader.module(module))
    if (function := CODE.function(f"{module}.{name}")) and not name.startswith("_")
    if module in CODE.kernel or function.__annotations__["return"] is None
]


def about_states(assertion):
    text = f"from foldproof_kernel.state import State\ndef claim(state: State) -> None:\n    assert {assertion}\n"
    code = Code(CODE.kernel, {f"{THEOREMS}.extra": ("extra.py", text)})
    return code, code.function(f"{THEOREMS}.extra.claim")


def test_shrinking_finds_the_edge():
    value = {"items": (900, -77, 5, 3), "data": b"abc", "flag": True}
    small = shrink(value, lambda value: any(item <= -10 for item in value["items"]) and b"b" in value["data"])
    assert small == {"items": (-10,), "data": b"b", "flag": False}


def test_a_reachable_failure_comes_with_a_shortest_run():
    code, claim = about_states("state.blocks == 0")
    state = code.loader.get("foldproof_kernel.state", "State")((), 0, 99, 0, 0, 0, False, 0, 0, 0)
    witness = simplified(Witness(claim, {"state": state}), code)
    assert [step.name for step in witness.run.steps] == ["append", "append", "append", "compress"]
    assert witness.replay().fails and UNREACHED not in "".join(story(witness, code))


def test_an_unreachable_failure_says_that_the_invariant_may_be_too_weak():
    code, claim = about_states("state.blocks <= state.edits")
    state = code.loader.get("foldproof_kernel.state", "State")((), 7, 99, 5, 0, 0, True, 0, 0, 0)
    witness = simplified(Witness(claim, {"state": state}), code)
    assert (witness.run, witness.arguments["state"].blocks, witness.arguments["state"].edits) == (None, 1, 0)
    assert UNREACHED in story(witness, code)[0]


def test_a_generated_case_stands_in_when_the_solvers_tuples_are_too_short():
    suite = toy_suite('def claim(v: tuple[int, ...]) -> None:\n "."\n assert len(v) < 4\n')
    result = decide(suite, suite.claims["claim"], Options(sizes=[2]))
    assert result.verdict == REFUTED and result.witness["arguments"] == {"v": [0, 0, 0, 0]}
    assert any("generated case" in note for note in result.notes)


def test_a_witness_of_any_claim_can_be_saved_shown_and_written_as_a_test():
    sampler = Sampler(CODE, Random(0))
    for function in CLAIMS:
        witness = Witness(function, sampler.arguments(function))
        assert from_json(json.loads(json.dumps(to_json(witness))), CODE) == witness
        assert story(witness, CODE)[-1].startswith("holds")
        written = {}
        exec(as_test(witness, CODE), written)
        written[f"test_{function.__name__}"]()
