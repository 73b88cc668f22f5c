import re
import shutil
from dataclasses import replace

import pytest

from paper import __main__ as command
from paper import claims, experiments, figures, marathon, page, results, tables, theorems
from paper.text import size


@pytest.fixture(scope="module")
def measured():
    """Every experiment, cut short."""
    short, compared = experiments.capacity(40_000, 8), experiments.comparison(150)
    teeth = experiments.sawtooth(marathon.WINDOW, 100, True, 10)
    return results.Results(
        capacity=dict.fromkeys(results.source.CAPACITY, short),
        no_ceiling=short,
        sawtooth=teeth,
        refusing=teeth,
        close_ups=(teeth, teeth),
        long_input=experiments.long_input(200_000),
        one_result=experiments.one_result(1_000_000),
        standing=experiments.standing(100_000),
        retention=experiments.retention(8, 8),
        active=experiments.active_cache(),
        comparison=compared,
        long_comparison=experiments.long_comparison(150),
        marathon=marathon.recorded(),
    )


@pytest.fixture
def folder(measured, monkeypatch, tmp_path):
    monkeypatch.setattr(results, "gather", lambda: measured)
    monkeypatch.setattr(tables, "LENGTHS", (25, 150))
    monkeypatch.setattr(command, "FOLDER", tmp_path)
    return tmp_path


def test_check_fails_until_the_page_is_made_and_again_once_it_is_edited(folder, capsys):
    assert (command.main(["--check"]), list(folder.iterdir())) == (1, [])
    assert (command.main([]), command.main(["--check"])) == (0, 0)
    text = (folder / "README.md").read_text(encoding="utf-8")
    assert {f"figures/{path.name}" for path in (folder / "figures").iterdir()} == set(
        re.findall(r"figures/.*svg", text)
    )
    shutil.copy(page.TEMPLATE, folder / "README.md")
    assert command.main(["--check"]) == 1
    assert "make paper" in capsys.readouterr().err


def test_figures_are_the_same_bytes_twice(measured):
    assert figures.draw(measured) == figures.draw(measured)


def test_a_theorem_that_does_not_exist_is_an_error(folder, monkeypatch, capsys):
    monkeypatch.setitem(theorems.PROMISES, "A promise", ("well_formed",))
    assert command.main([]) == 1
    assert "`well_formed`" in capsys.readouterr().err


def test_a_verdict_follows_the_measurement(measured):
    def verdict(standing):
        return next(r.verdict for r in claims.rows(replace(measured, standing=standing)) if "Standing" in r.claim)

    assert (verdict((900_000, 13_500)), verdict((900_000, 20_000))) == (claims.REPRODUCED, claims.DIFFERS)


def test_the_template_holds_no_number_of_its_own():
    prose = re.sub(r"\{.*?\}|v0\.2, 2026|tier-\d|z3|cvc5|1/(?=\{)", "", page.TEMPLATE.read_text(encoding="utf-8"))
    assert re.findall(r".{0,20}\d.{0,20}", prose) == []


@pytest.mark.parametrize(("tokens", "text"), [(0, "0"), (9_600, "9.6K"), (204_800, "205K"), (28.64e9, "28.6B")])
def test_sizes(tokens, text):
    assert size(tokens) == text
