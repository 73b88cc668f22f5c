"""Settings from flags, then FOLDPROOF_* variables, then one TOML file."""

import argparse
import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from foldproof.errors import Refusal
from foldproof.settings import Settings

FIELDS = {field.name: field for field in fields(Settings)}
PREFIX = "FOLDPROOF_"
SWITCHES = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_flags(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    """Add a flag for each of these settings, and --config."""
    for name in names:
        kind = FIELDS[name].type
        about = FIELDS[name].metadata["help"].replace("%", "%%")
        if kind is bool:
            parser.add_argument(flag(name), action=argparse.BooleanOptionalAction, help=about)
        else:
            parser.add_argument(flag(name), metavar="N" if kind is int else name.split("_")[-1].upper(), help=about)
    parser.add_argument("--config", metavar="FILE", help="The TOML file of settings.")


def load(args: argparse.Namespace | None = None) -> Settings:
    """Any attribute of `args` that is named like a setting and is not None counts as its flag."""
    given = {name: value for name, value in vars(args or argparse.Namespace()).items() if value is not None}
    values = _from_file(given.get("config") or os.environ.get(PREFIX + "CONFIG")) | _from_variables(os.environ)
    values |= {name: _parse(name, value, flag(name), Path()) for name, value in given.items() if name in FIELDS}
    return Settings(**values)


def default_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "foldproof" / "config.toml"


def _from_file(named: str | None) -> dict[str, Any]:
    path = Path(os.path.expanduser(named)) if named else default_file()
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        if not named and isinstance(error, FileNotFoundError):
            return {}
        raise Refusal(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8; save it in that encoding") from None
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not valid TOML: {error}") from None
    values = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name not in FIELDS:
            near = get_close_matches(name, FIELDS, n=1)
            advice = f"did you mean {near[0]}?" if near else f"the settings are {', '.join(FIELDS)}"
            raise Refusal(f"{path}: there is no setting {key!r}; {advice}")
        if name in values:
            raise Refusal(f"{path}: {name} is set twice")
        values[name] = _parse(name, value, f"{path}: {key}", path.parent)
    return values


def _from_variables(environ: Mapping[str, str]) -> dict[str, Any]:
    values = {}
    for variable, value in environ.items():
        if not variable.upper().startswith(PREFIX) or not value.strip():
            continue
        name = variable[len(PREFIX) :].lower()
        if name in FIELDS:
            values[name] = _parse(name, value.strip(), variable, Path())
        # Other variables may share the prefix, so only a near miss is an error.
        elif near := get_close_matches(name, FIELDS, n=1, cutoff=0.75):
            raise Refusal(f"{variable} is not a setting; did you mean {PREFIX}{near[0].upper()}?")
    return values


def _parse(name: str, value: object, source: str, folder: Path) -> object:
    """`source` names the place for an error, and a relative path starts at `folder`."""
    kind = FIELDS[name].type
    if kind is bool:
        if (switch := SWITCHES.get(str(value).lower())) is None:
            raise Refusal(f"{source} must be true or false, not {value!r}")
        return switch
    if kind is int:
        return _number(name, value, source)
    if kind is Path:
        if not isinstance(value, str | Path) or not value or "\0" in str(value):
            raise Refusal(f"{source} must be a path, not {value!r}")
        return (folder / os.path.expanduser(value)).absolute()
    if kind is str:
        if not isinstance(value, str):
            raise Refusal(f"{source} must be text, not {value!r}")
        return value
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise Refusal(f"{source} must be a list of names, not {value!r}")
    return tuple(filter(None, map(str.strip, items)))


def _number(name: str, value: object, source: str) -> int:
    field = FIELDS[name]
    least, most = field.metadata["least"], field.metadata["most"]
    try:
        number = int(str(value))
    except ValueError:
        raise Refusal(f"{source} must be a whole number, not {value!r}") from None
    if number != field.default and not least <= number <= most:
        raise Refusal(f"{source} must be from {least:,} to {most:,}, not {number:,}")
    return number
