import pytest
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


@pytest.fixture
def make_rig(tmp_path):
    from support.rig import Rig

    made = []

    def make(**options):
        made.append(Rig(tmp_path / f"data{len(made)}", **options))
        return made[-1]

    yield make
    for rig in made:
        rig.close()


@pytest.fixture
def rig(make_rig):
    return make_rig()


@pytest.fixture
def talk(make_rig):
    from support.talk import Talk

    return Talk(make_rig(window=200_000))
