"""All the text that the model reads from us."""

import tomllib
from importlib.resources import files


def read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


_NOTES: dict[str, str] = tomllib.loads(read("notes.toml")) | tomllib.loads(read("replies.toml"))


def note(name: str, /, **values: object) -> str:
    return _NOTES[name].format(**values)
