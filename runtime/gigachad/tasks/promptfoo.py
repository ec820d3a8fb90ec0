"""promptfoo's `__expected` columns, and the `vars` and `assert` of its YAML, as a row's key."""

import re
from typing import Any

from msgspec.structs import replace

from gigachad.core.errors import unknown
from gigachad.tasks.json_rows import decode
from gigachad.tasks.row import Row

_LISTS = ("contains-any", "contains-all", "icontains-any", "icontains-all")
_BARE = ("is-json", "contains-json")
KINDS = ("equals", "contains", "icontains", "starts-with", "regex", "llm-rubric", *_LISTS, *_BARE)
_PREFIXED = re.compile(r"(?s)([\w-]{1,40})(\([\d.]+\))?:(.*)|((?:not-)?(?:is|contains)-[\w-]+)")
_UNREAD = ("__prefix", "__suffix", "__threshold", "__provideroutput", "__config")


def with_assertions(row: Row) -> Row:
    values = row.values
    if isinstance(values.get("vars"), dict) and "input" not in values:
        values = values["vars"] | {name: cell for name, cell in values.items() if name != "vars"}
    elif not any(name.startswith("__") for name in values):
        return row
    own: dict[str, Any] = {}
    assertions = []
    for name, cell in values.items():
        if name.lower().startswith("__expected"):
            assertions += [] if cell is None else [_written(row, name, str(cell).strip())]
        elif name == "assert" and isinstance(cell, list):
            assertions += [checked(row, name, one) for one in cell]
        elif name.lower().startswith(_UNREAD) or (name == "threshold" and "assert" in values):
            raise row.error(f"`{name}` would change the test, and is not supported; remove it")
        else:
            own[name.removeprefix("__metadata:")] = cell
    if assertions and own.get("expected") is not None:
        raise row.error("`expected` and promptfoo's assertions could each be the key; keep one")
    if [one["type"] for one in assertions] == ["equals"]:
        own["expected"] = assertions[0]["value"]
    elif assertions:
        own["assertions"] = assertions
    return replace(row, values=own)


def _written(row: Row, column: str, cell: str) -> dict[str, Any]:
    found = _PREFIXED.fullmatch(cell)
    if found and not cell.startswith(("http:", "https:")) and not cell[0].isdigit():
        prefix = "llm-rubric" if found[1] == "grade" else found[1] or found[4]
        # "Answer: 5" is text. What looks like one of promptfoo's own words is never taken for it.
        if prefix.islower() or prefix.lower().removeprefix("not-") in KINDS:
            return checked(row, column, {"type": prefix, "value": (found[3] or "").strip()})
    return {"type": "equals", "value": cell}


def checked(row: Row, column: str, assertion: Any) -> dict[str, Any]:
    if not isinstance(assertion, dict) or not isinstance(assertion.get("type"), str):
        raise row.error(f"each item of `{column}` needs a `type`")
    kind, value = assertion["type"].removeprefix("not-"), assertion.get("value")
    if kind not in KINDS:
        cause = unknown("prefix", kind, KINDS)
        raise row.error(f"`{column}`: {cause} (plain text may start with `equals:`)")
    if "transform" in assertion:
        raise row.error(f"`{column}`: `transform` is not supported")
    if kind in _LISTS:
        items = value if isinstance(value, list) else _items(str(value or ""))
        value = [str(item) for item in items if str(item)]
    elif kind in _BARE:
        value = _schema(row, column, value)
    elif kind != "equals" and value is not None:
        value = str(value)
    if kind not in _BARE and value in (None, "", []):
        raise row.error(f"`{column}`: `{kind}` needs a value")
    if kind == "regex":
        import regex

        try:
            regex.compile(str(value))
        except (regex.error, RecursionError) as error:
            raise row.error(f"`{column}` is not a regular expression: {error}") from None
    return {"type": assertion["type"], "value": value}


def _items(text: str) -> list[str]:
    """Parted by commas, other than those within double quotes."""
    found = re.findall(r'\s*+(?:"([^"]*+)"\s*+(?=,|$)|([^,]++))', text)
    return [quoted or plain.strip() for quoted, plain in found]


def _schema(row: Row, column: str, value: Any) -> dict[str, Any] | None:
    from jsonschema import Draft202012Validator, SchemaError

    try:
        schema = decode(value) if isinstance(value, str) and value else value or None
        if schema is not None:
            Draft202012Validator.check_schema(schema)
    except (ValueError, SchemaError) as error:
        cause = getattr(error, "message", error)
        raise row.error(f"`{column}`: its value must be a JSON Schema: {cause}") from None
    return schema
