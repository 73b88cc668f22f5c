import argparse
from pathlib import Path

import pytest

from foldproof.config import FIELDS, add_flags, default_file, load
from foldproof.errors import Refusal
from foldproof.settings import Settings

CLEAN = 'window = 64000\nrecall = false\nprotected_tools = ["Skill", "todo"]\ntail_tokens = 900\n'


def settings(*argv):
    parser = argparse.ArgumentParser()
    add_flags(parser, FIELDS)
    return load(parser.parse_args(argv))


def save(text):
    default_file().parent.mkdir(parents=True)
    default_file().write_bytes(text if isinstance(text, bytes) else text.encode())


def test_nothing_given_means_the_defaults():
    assert settings() == load() == Settings()


def test_flags_beat_variables_beat_the_file(monkeypatch):
    save("port = 1\nwindow = 1000\nstep = 1000\nadvisor = false")
    monkeypatch.setenv("FOLDPROOF_PORT", "2")
    monkeypatch.setenv("FOLDPROOF_WINDOW", "2000")
    monkeypatch.setenv("FOLDPROOF_STEP", "")
    monkeypatch.setenv("FOLDPROOF_RECALL", "Off")
    monkeypatch.setenv("FOLDPROOF_PROTECTED_TOOLS", "Skill, todo,")
    monkeypatch.setenv("FOLDPROOF_SOMETHING_ELSE", "x")
    expected = Settings(port=0, window=2000, step=1000, recall=False, protected_tools=("Skill", "todo"))
    assert settings("--port", "0", "--advisor") == expected


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("window", "Window").replace("tail_tokens", "TAIL-TOKENS").replace("false", '"FALSE"'),
        "# café\n\n" + CLEAN.replace("64000", '"64_000"  ').rstrip(),
    ],
)
def test_a_file_as_people_save_it(text):
    save(text)
    assert settings() == Settings(window=64_000, recall=False, protected_tools=("Skill", "todo"), tail_tokens=900)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("windwo = 5000", "no setting 'windwo'; did you mean window?"),
        ("[zzz]\nport = 1", "the settings are port, data_dir"),
        ("port = 1\nPORT = 2", "port is set twice"),
        ("port = 65536", "port must be from 0 to 65,535"),
        ("window = 200", "window must be from 1,000"),
        ("tail_tokens = -1", "tail_tokens must be from 0"),
        ("window = 1.5e5", "window must be a whole number"),
        ("port = true", "port must be a whole number"),
        ("recall = 'maybe'", "recall must be true or false"),
        ("protected_tools = [1]", "protected_tools must be a list of names"),
        ("data_dir = ''", "data_dir must be a path"),
        ("\nrecall = False", "not valid TOML.*line 2"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("port = 1".encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_bad_file_is_named_with_its_fault(text, complaint):
    save(text)
    with pytest.raises(Refusal, match=rf"config\.toml.*({complaint})"):
        settings()


def test_bad_flags_and_variables_are_named(monkeypatch):
    with pytest.raises(Refusal, match="--window must be a whole number, not '200k'"):
        settings("--window", "200k")
    with pytest.raises(Refusal, match=r"cannot read missing\.toml"):
        settings("--config", "missing.toml")
    monkeypatch.setenv("FOLDPROOF_DATADIR", "x")
    with pytest.raises(Refusal, match="did you mean FOLDPROOF_DATA_DIR"):
        settings()


def test_a_relative_folder_starts_where_it_was_written(tmp_path, monkeypatch):
    (tmp_path / "mine.toml").write_text('data_dir = "here"')
    monkeypatch.setenv("FOLDPROOF_CONFIG", str(tmp_path / "mine.toml"))
    assert settings().data_dir == tmp_path / "here"
    assert settings("--data-dir", "there").data_dir == Path.cwd() / "there"
    assert settings("--data-dir", "~/x").data_dir == Path.home() / "x"
