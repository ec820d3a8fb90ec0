"""Organs' tables: those that packages install, what a table inherits, and its schemas."""

import json
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from types import ModuleType

from msgspec.structs import fields, replace

from gigachad.config.examples import examples_in, with_chosen_text
from gigachad.config.tables import Fault, Table, check_keys, convert
from gigachad.core.errors import GigachadError, unknown
from gigachad.core.extensions import installed, load_extension
from gigachad.core.files import read_text
from gigachad.core.organ import Example, Organ
from gigachad.core.request import Decoding
from gigachad.core.task import KEYS
from gigachad.core.template import slots_of
from gigachad.core.tools import is_tool
from gigachad.core.usercode import load_object

_OWN_CHECK = frozenset({"schema", "verifier"})
_SCHEMAS = ("schema", "repair_schema")
_FOR_WRITING = {
    *(*_OWN_CHECK, *Decoding.__struct_fields__, "answer", "constrain", "tools"),
    *("enable_thinking", "template_options", "fallback_only", "helper"),
}


def installed_organs() -> dict[str, Table]:
    return {name: _route_table(name) | {"origin": name} for name in installed("route")}


def _route_table(name: str) -> Table:
    """An entry point names a package that holds an `organ.toml`, or the table itself."""
    route = load_extension("route", name)
    try:
        table = dict(route) if isinstance(route, Mapping) else _packaged(route)
        check_keys(table, Organ, ())
        if "extends" in table:
            raise Fault(("extends",), "only a project's own organ can extend another")
        convert(table, Organ, ())
    except Fault as fault:  # Not to be blamed on the project's own file.
        cause = ": ".join([*fault.keys[:1], fault.cause])
    except (OSError, TypeError, AttributeError, ValueError) as error:
        cause = str(error)
    else:
        return table
    raise GigachadError(f"the installed route {name!r} has no usable organ.toml: {cause}")


@cache
def _packaged(package: ModuleType) -> Table:
    """A schema's file lies beside it, and not in the project."""
    folder = files(package)
    table = tomllib.loads((folder / "organ.toml").read_text(encoding="utf-8"))
    for key in _SCHEMAS:
        if isinstance(table.get(key), str) and table[key].endswith(".json"):
            table[key] = json.loads((folder / table[key]).read_text(encoding="utf-8"))
    return table


def inherit(name: str, own: Table, given: Table, seen: tuple[str, ...] = ()) -> Table:
    """A project's table over the organ that it extends or, with no check of its own, replaces."""
    table = dict(own[name])
    parent = table.pop("extends", None)
    if parent is None:
        base = {} if _OWN_CHECK & table.keys() else given.get(name, {})
        if name in given and "prompt" not in base | table:
            raise Fault(
                ("organs", name),
                "with its own schema or verifier an organ inherits nothing, so it needs a"
                f' prompt; to keep the rest of the installed organ, add extends = "{name}"',
            )
    elif parent in seen:
        raise Fault(("organs", name, "extends"), f"it leads back to {parent!r}")
    elif isinstance(parent, str) and parent in own and parent != name:
        base = inherit(parent, own, given, (*seen, name))
    elif isinstance(parent, str) and parent in given:
        base = given[parent]
    else:
        known = (own | given).keys() - {name}
        raise Fault(("organs", name, "extends"), unknown("organ", str(parent), known))
    if isinstance(table.get("diagnoses"), dict):
        table["diagnoses"] = base.get("diagnoses", {}) | table["diagnoses"]
    dropped = {"repair_schema", "check_schema"} if "schema" in table else set()
    if parent not in (None, name):
        dropped.add("match")  # Two organs cannot both take the same requests.
    return {key: value for key, value in base.items() if key not in dropped} | table


def resolve(organ: Organ, name: str, root: Path, examples_file: str | None = None) -> Organ:
    for field in fields(Organ) if organ.choose else ():
        if field.name in _FOR_WRITING and getattr(organ, field.name) not in (field.default, {}):
            cause = "an organ with `choose` writes nothing, so this would have no effect"
            raise Fault(("organs", name, field.name), cause)
    changes: Table = {"name": name, "root": root}
    for key in _SCHEMAS:
        declared = getattr(organ, key)
        if declared is None:
            continue
        try:
            changes |= {key: _load_schema(declared, root), "answer": "json"}
        except GigachadError as error:
            raise Fault(("organs", name, key), str(error)) from None
    if isinstance(organ.schema, str) and not organ.schema.endswith(".json"):
        changes["model_class"] = organ.schema
    _check_template(organ, name)
    if not all(map(is_tool, organ.tools or ())):
        raise Fault(("organs", name, "tools"), "each needs a `name`, and `parameters` as a table")
    if organ.constrain and organ.schema is None and organ.tools is None:
        raise Fault(
            ("organs", name, "constrain"),
            "there is no schema to constrain to; if the rows bring tools, add tools = []",
        )
    if organ.constrain and organ.schema is not None and organ.tools:
        raise Fault(
            ("organs", name, "constrain"), "it can follow the schema or the tools, not both"
        )
    try:
        re.compile(organ.match or "")
    except re.error as error:
        raise Fault(("organs", name, "match"), f"not a valid pattern: {error}") from None
    organ = replace(organ, **changes)
    try:
        examples = examples_in(root / examples_file, organ) if examples_file else _examples(organ)
    except GigachadError as error:
        raise Fault(("organs", name, "examples"), str(error)) from None
    return replace(organ, examples=examples)


def _check_template(organ: Organ, name: str) -> None:
    slots = slots_of(organ.template)
    needed = {"input"} if organ.helper else {slot for slot in slots if slot.isidentifier()}
    if needed.isdisjoint(slots) or needed == {"entry_point"}:
        raise Fault(("organs", name, "template"), "it must contain {input} or another column")
    for slot in slots:
        if slot.partition(".")[0].lower() in KEYS:
            raise Fault(("organs", name, "template"), f"{{{slot}}} would show the answer key")


def _examples(organ: Organ) -> tuple[Example, ...]:
    examples = list(organ.examples)
    for place, example in enumerate(() if organ.helper else organ.examples):
        try:
            examples[place] = with_chosen_text(example, organ) if organ.choose else example
            organ.user_turn(examples[place])
        except GigachadError as error:
            raise GigachadError(f"example {place + 1}: {error}") from None
    return tuple(examples)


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
