"""Loading `gigachad.toml` over what is built in and installed."""

import json
import re
import tomllib
from functools import cache
from pathlib import Path

from msgspec import Struct

from gigachad.config.organs import inherit, installed_organs, resolve
from gigachad.config.positions import line_of
from gigachad.config.references import check_references
from gigachad.config.tables import Fault, Table, check_keys, convert
from gigachad.core.errors import GigachadError
from gigachad.core.files import read_text
from gigachad.core.model import Options
from gigachad.core.organ import Organ
from gigachad.core.secrets import redacted
from gigachad.core.settings import Config, Gates, Profile, Repair, Suite, Tuning

CONFIG_NAME = "gigachad.toml"
_SECTIONS: dict[str, type[Struct]] = {
    "profiles": Profile,
    "models": Options,
    "organs": Organ,
    "suites": Suite,
    "gates": Gates,
}


def find_config(start: Path) -> Path | None:
    candidates = (folder / CONFIG_NAME for folder in (start, *start.parents))
    return next((path for path in candidates if path.is_file()), None)


def load_config(start: Path | None = None) -> Config:
    """The configuration for a folder: the nearest `gigachad.toml` at or above it, if any."""
    start = (start or Path.cwd()).absolute()
    path = find_config(start)
    return _parse(path, read_text(path)) if path else _parse(start / CONFIG_NAME, "")


@cache
def _built_in(name: str) -> Table:
    return tomllib.loads(read_text(Path(__file__).with_name(f"{name}.toml")))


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
    except Fault as fault:
        place = f"{path}:{line_of(fault.keys, text)}: {redacted('.'.join(fault.keys))}"
        raise GigachadError(f"{place}: {fault.cause}") from None


def _build(declared: Table, root: Path) -> Config:
    check_keys(declared, Config, ())
    check_keys(declared.get("repair"), Repair, ("repair",))
    own = {section: _own_tables(section, declared.get(section, {})) for section in _SECTIONS}
    profiles, helpers = _built_in("profiles")["profiles"], _built_in("helpers")["organs"]
    given = installed_organs() | helpers
    tables = own | {
        "profiles": _ahead_of(
            {name: profiles.get(name, {}) | table for name, table in own["profiles"].items()},
            profiles,
        ),
        "models": {spec: _request_as_json(spec, table) for spec, table in own["models"].items()},
        "organs": _ahead_of({n: inherit(n, own["organs"], given) for n in own["organs"]}, given),
    }
    files = {
        name: table.pop("examples")
        for name, table in tables["organs"].items()
        if isinstance(table.get("examples"), str)
    }
    sections: Table = {
        section: {name: convert(t, kind, (section, name)) for name, t in tables[section].items()}
        for section, kind in _SECTIONS.items()
    }
    organs = {
        name: resolve(organ, name, root, files.get(name))
        for name, organ in sections.pop("organs").items()
    }
    config = Config(
        root=root,
        profile=str(declared.get("profile", "default")),
        repair=convert(declared.get("repair", {}), Repair, ("repair",)),
        organs=organs,
        # A project's own route may happen to have a helper's name.
        helpers={
            name: organs[name]
            if organs[name].helper
            else resolve(convert(table, Organ, ()), name, root)
            for name, table in helpers.items()
        },
        **sections,
    )
    check_references(config)
    return config


def _own_tables(section: str, declared: object) -> Table:
    if not isinstance(declared, dict):
        raise Fault((section,), f"expected tables such as [{section}.NAME]")
    for name, table in declared.items():
        if not isinstance(table, dict):
            raise Fault((section, name), f"expected a table; put it under [{section}.NAME]")
        check_keys(table, _SECTIONS[section], (section, name))
        if section == "profiles" and isinstance(tuned := table.get("organs"), dict):
            for organ, tuning in tuned.items():
                check_keys(tuning, Tuning, (section, name, "organs", organ))
    return declared


def _request_as_json(spec: str, table: Table) -> Table:
    keys = ("models", spec, "request")
    if not isinstance(request := table.get("request", {}), dict):
        raise Fault(keys, 'expected a table, such as { reasoning_effort = "low" }')
    try:
        return table | {"request": json.dumps(request, allow_nan=False)}
    except (TypeError, ValueError):
        raise Fault(keys, "JSON holds no dates, and only finite numbers") from None


def _ahead_of(own: Table, given: Table) -> Table:
    """The project's tables come first, so that its `match` patterns do."""
    return own | {name: table for name, table in given.items() if name not in own}
