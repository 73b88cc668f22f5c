import pytest

from foldproof.sim import DIALECTS


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_long_run_folds_and_only_folds_break_the_prefix(rig, dialect):
    rig.work.run(rig.agent(dialect), steps=150)
    assert rig.provider.refusals == []
    assert rig.provider.stray_breaks == []
    assert {block.tier for block in rig.newest().blocks} >= {1, 2}
