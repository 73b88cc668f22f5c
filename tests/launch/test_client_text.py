"""Text that real clients put in the user's role must not take the place of the user's latest request."""

import pytest

from foldproof.sim import TOOLS, StockModel, call

REQUEST = "Rename the heron module."


@pytest.mark.parametrize(
    ("text", "is_the_users"),
    [
        ("Tool loaded.", False),
        ("Base directory for this skill: /skills/review\n\nReview the change.", False),
        ("<task-notification>The build has ended.</task-notification>", False),
        ("Tool loaded. Now use it.", True),
    ],
)
def test_the_latest_request_stays_in_view(rig, text, is_the_users):
    agent = rig.agent(execute=lambda call: "a line of output\n" * 400)
    rig.provider.script("Hello.")
    agent.ask("Hello.")
    rig.provider.model = StockModel(lambda request: call(TOOLS[0].name))
    agent.step(REQUEST)
    for _ in range(3):
        agent.step()
    agent.history[-1]["content"].append({"type": "text", "text": text})
    for _ in range(24):
        agent.step()
    assert rig.newest().blocks
    assert (REQUEST in rig.provider.last.request.text) != is_the_users
