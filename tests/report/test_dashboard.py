"""The dashboard in headless Chromium, which must be on PATH."""

import json
import shutil
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect, sync_playwright

from foldproof.access import dashboard_link
from foldproof.sim import call

HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script>'


@pytest.fixture
def page():
    path = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None)
    assert path, "install Chromium to run the dashboard's tests"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path).new_page()


@pytest.fixture
def folded(rig):
    agent = rig.agent(execute=lambda _: f"output {HOSTILE}")
    rig.provider.script(call("grep", path="a"))
    agent.step(f"task {HOSTILE}")
    rig.run_to_fold(agent)
    return rig


def open_original(page):
    page.click("[data-ref=b1] > summary")
    page.click("[data-ref=b1] [data-ref=m00003] > summary")
    return page.locator("[data-ref=m00003] > pre")


def test_the_page_shows_figures_folds_and_originals_as_text(folded, page):
    requested, errors = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", errors.append)
    page.goto(dashboard_link(folded.folder, folded.proxy.port))
    expect(page.locator("#title")).to_contain_text(f"task {HOSTILE}")
    expect(page.locator("#chart circle")).to_have_count(1)
    expect(page.locator("#tiles")).to_contain_text(f"{folded.provider.usage.read_share:.1%}")
    expect(page.locator("#legend")).to_contain_text("expiry while idle")
    expect(open_original(page)).to_contain_text(f"output {HOSTILE}")
    assert page.title() == "foldproof"
    assert page.locator("img").count() == 0
    assert all(url.startswith(folded.proxy.url) for url in requested)
    assert errors == []


def test_without_the_token_there_are_figures_and_no_text(folded, page):
    page.goto(f"{folded.proxy.url}/__bili/#wrong")
    expect(page.locator("#title")).to_have_text("Conversation 1")
    expect(open_original(page)).to_contain_text("needs the token")
    assert "onerror" not in page.inner_text("body")


def test_stats_hold_no_conversation_text(folded):
    with urllib.request.urlopen(f"{folded.proxy.url}/__bili/stats") as response:
        raw = response.read()
    assert b"onerror" not in raw
    assert sum(json.loads(raw)["total"]["uncached"].values()) == folded.provider.usage.missed


@pytest.mark.parametrize(
    ("path", "status"), [("text?id=1&slot=3", 403), ("conversation?id=9", 404), ("conversation?id=x", 400)]
)
def test_bad_visits_are_refused(folded, path, status):
    with pytest.raises(urllib.error.HTTPError) as refused:
        urllib.request.urlopen(f"{folded.proxy.url}/__bili/{path}")
    assert refused.value.code == status
