"""Loading `gigachad.toml` over the built-in declarations."""

import json
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from gigachad.core.errors import GigachadError, unknown
from gigachad.core.files import read_text
from gigachad.core.model import Model
from gigachad.core.organ import Example, Organ
from gigachad.core.settings import Config, Gates, Profile, Repair, Suite
from gigachad.core.usercode import load_object

CONFIG_NAME = "gigachad.toml"
BUILT_IN = Path(__file__).parent / "organs"
_SECTIONS: dict[str, type[msgspec.Struct]] = {
    "profiles": Profile,
    "organs": Organ,
    "suites": Suite,
    "gates": Gates,
}
_DERIVED = {"name", "root", "model_class"}
_TAKEN_MARKERS = {
    *("and", "or", "not"),
    *("filterwarnings", "parametrize", "skip", "skipif", "usefixtures", "xfail"),
}
Table = dict[str, Any]


class _Fault(Exception):
    def __init__(self, keys: tuple[str, ...], cause: str) -> None:
        self.keys, self.cause = keys, cause


def find_config(start: Path) -> Path | None:
    candidates = (folder / CONFIG_NAME for folder in (start, *start.parents))
    return next((path for path in candidates if path.is_file()), None)


def load_config(start: Path | None = None) -> Config:
    """The configuration for a folder: the nearest `gigachad.toml` at or above it, if any."""
    start = (start or Path.cwd()).absolute()
    path = find_config(start)
    return _parse(path, read_text(path)) if path else _parse(start / CONFIG_NAME, "")


@cache
def _built_in() -> Table:
    merged: Table = {section: {} for section in _SECTIONS}
    for path in sorted(BUILT_IN.glob("*.toml")):
        for section, tables in tomllib.loads(read_text(path)).items():
            merged[section] |= tables
    return merged


@cache
def _parse(path: Path, text: str) -> Config:
    try:
        return _build(tomllib.loads(text), path.parent)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        number = line[1] if line else text.rstrip().count("\n") + 1
        raise GigachadError(f"{path}:{number}: not valid TOML: {error}") from None
    except RecursionError:
        raise GigachadError(f"{path}: its tables or arrays are nested too deeply") from None
    except _Fault as fault:
        place = f"{path}:{line_of(fault.keys, text)}: {'.'.join(fault.keys)}"
        raise GigachadError(f"{place}: {fault.cause}") from None


def line_of(keys: tuple[str, ...], text: str) -> int:
    """tomllib keeps no positions, so add its line to each key's name and parse again."""
    key = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, keys))})(?=['\"]?\s*[.=\]])")
    lines = (key.sub(rf"\1--{number}", line) for number, line in enumerate(text.split("\n"), 1))
    try:
        tables = [tomllib.loads("\n".join(lines))]
    except tomllib.TOMLDecodeError:
        return 1
    line = 1
    for wanted in keys:
        named = ((name.rpartition("--"), value) for t in tables for name, value in t.items())
        found = [(int(number), value) for (name, _, number), value in named if name == wanted]
        line = min((number for number, _ in found), default=line)
        rows = (row for _, value in found for row in (value if type(value) is list else [value]))
        tables = [row for row in rows if isinstance(row, dict)]
    return line


def _build(declared: Table, root: Path) -> Config:
    _check_keys(declared, Config, ())
    sections: Table = {}
    for section, kind in _SECTIONS.items():
        sections[section] = {
            name: _convert(table, kind, (section, name))
            for name, table in _merged(section, declared.get(section, {}))
        }
    sections["organs"] = {
        name: _resolve(organ, name, root) for name, organ in sections["organs"].items()
    }
    config = Config(
        root=root,
        profile=str(declared.get("profile", "default")),
        repair=_convert(declared.get("repair", {}), Repair, ("repair",)),
        **sections,
    )
    _check_references(config)
    return config


def _merged(section: str, declared: object) -> Iterator[tuple[str, Any]]:
    """The project's own tables come first. One with a built-in's name overrides it key by key."""
    if not isinstance(declared, dict):
        raise _Fault((section,), f"expected tables such as [{section}.NAME]")
    built_in = _built_in()[section]
    for name, table in declared.items():
        if not isinstance(table, dict):
            raise _Fault((section, name), f"expected a table; put it under [{section}.NAME]")
        inherited = built_in.get(name, {})
        if "schema" in table:
            inherited = {key: value for key, value in inherited.items() if key != "repair_schema"}
        yield name, inherited | table
    yield from ((name, table) for name, table in built_in.items() if name not in declared)


def _check_keys(table: object, kind: type[msgspec.Struct], keys: tuple[str, ...]) -> None:
    known = set(kind.__struct_fields__) - _DERIVED
    for key in table if isinstance(table, dict) else ():
        if key not in known:
            raise _Fault((*keys, key), unknown("key", key, known))


def _convert(table: Any, kind: type[msgspec.Struct], keys: tuple[str, ...]) -> Any:
    _check_keys(table, kind, keys)
    if kind is Organ and isinstance(table.get("examples"), list):
        for example in table["examples"]:
            _check_keys(example, Example, (*keys, "examples"))
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        names = re.findall(r"[a-z_]\w*", place)[:1]
        if cause.startswith("Invalid enum value"):
            choices = re.findall(r"'(\w+)'", str(kind.__annotations__[names[0]]))
            cause = unknown("value", table[names[0]], choices)
        raise _Fault((*keys, *names), cause) from None


def _resolve(organ: Organ, name: str, root: Path) -> Organ:
    changes: Table = {"name": name, "root": root}
    for key in ("schema", "repair_schema"):
        declared = getattr(organ, key)
        if declared is None:
            continue
        try:
            changes |= {key: _load_schema(declared, root), "answer": "json"}
        except GigachadError as error:
            raise _Fault(("organs", name, key), str(error)) from None
    if isinstance(organ.schema, str) and not organ.schema.endswith(".json"):
        changes["model_class"] = organ.schema
    if "{input}" not in organ.template:
        raise _Fault(("organs", name, "template"), "it must contain {input}")
    if organ.constrain and organ.schema is None:
        raise _Fault(("organs", name, "constrain"), "there is no schema to constrain to")
    try:
        re.compile(organ.match or "")
    except re.error as error:
        raise _Fault(("organs", name, "match"), f"not a valid pattern: {error}") from None
    return replace(organ, **changes)


def _load_schema(declared: object, root: Path) -> Table:
    schema = declared
    if isinstance(declared, str) and declared.endswith(".json"):
        try:
            schema = json.loads(read_text(root / declared))
        except json.JSONDecodeError as error:
            raise GigachadError(f"{root / declared}:{error.lineno}: {error.msg}") from None
    elif isinstance(declared, str):
        schema = getattr(load_object(declared, root), "model_json_schema", lambda: None)()
    if not isinstance(schema, dict):
        raise GigachadError("expected a JSON Schema table, a .json file or MODULE:PydanticModel")
    return schema


def _check_spec(spec: str, keys: tuple[str, ...]) -> None:
    try:
        Model(spec)
    except GigachadError as error:
        raise _Fault(keys, str(error)) from None


def _check_references(config: Config) -> None:
    if config.profile not in config.profiles:
        raise _Fault(("profile",), unknown("profile", config.profile, config.profiles))
    for name, profile in config.profiles.items():
        _check_spec(profile.model, ("profiles", name, "model"))
        if profile.fallback != "none":
            _check_spec(profile.fallback, ("profiles", name, "fallback"))
        for excused in profile.known_failures.keys() - config.suites.keys():
            keys = ("profiles", name, "known_failures", excused)
            raise _Fault(keys, unknown("suite", excused, config.suites))
    for name, organ in config.organs.items():
        if organ.model is not None:
            _check_spec(organ.model, ("organs", name, "model"))
    for name in config.gates.keys() - config.suites.keys():
        raise _Fault(("gates", name), unknown("suite", name, config.suites))
    for name, suite in config.suites.items():
        if not name.isidentifier() or name.startswith("_"):
            raise _Fault(("suites", name), "a suite's name is a marker: use letters, digits and _")
        if name in _TAKEN_MARKERS:
            raise _Fault(("suites", name), "a suite's name is a marker, and this one is taken")
        if suite.route is not None and suite.route not in config.routes:
            raise _Fault(("suites", name, "route"), unknown("route", suite.route, config.routes))
