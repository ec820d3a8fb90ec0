"""A project's JSON Schema or Pydantic model, and the non-answers that a schema lets through."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from gigachad.checks.filler import is_placeholder, loops
from gigachad.checks.words import Text, leaves, strings
from gigachad.core.errors import GigachadError
from gigachad.core.faults import Fault, verdict_of
from gigachad.core.organ import Example, Organ
from gigachad.core.task import Task
from gigachad.core.usercode import load_object
from gigachad.core.verdict import Verdict
from gigachad.parsing.strict import decoded, parse_json, too_deep

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_MAX_ERRORS = 1000
_SENTENCE_WORDS = 6


class _Compiled:
    def __init__(self, organ: Organ) -> None:
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry

        from gigachad.checks.formats import format_checker

        self.schema = organ.schema
        kind = validators.validator_for(self.schema, default=Draft202012Validator)
        try:
            kind.check_schema(self.schema)
        except SchemaError as error:
            place = ".".join(map(str, ("organs", organ.name, "schema", *error.absolute_path)))
            raise GigachadError(f"{place}: {error.message}") from None
        # With an empty registry, a `$ref` to a URL is an error and not a download.
        self.validator: Validator = kind(
            self.schema, format_checker=format_checker(kind), registry=Registry()
        )
        self.choices = set(_choices(self.schema))


# By the schema's identity, which each entry keeps alive.
_COMPILED: dict[int, _Compiled] = {}


def schema_verdict(output: str, task: Task, organ: Organ) -> Verdict:
    answer = parse_json(output)
    if id(organ.schema) not in _COMPILED:
        _COMPILED[id(organ.schema)] = _Compiled(organ)
    compiled = _COMPILED[id(organ.schema)]
    faults = _schema_faults(answer, compiled.validator, organ.name)
    if organ.model_class and not faults:
        faults = _model_faults(output, load_object(organ.model_class, organ.root))
    if not organ.reject_filler:
        return verdict_of(faults)
    faults += _filler_faults(answer, task, compiled.choices)
    for example in organ.examples:
        faults += _copy_faults(answer, task, example, compiled.choices)
    return verdict_of(faults)


def _choices(schema: Any) -> Iterator[str]:
    """Text that the schema itself offers, which is never a placeholder or a copy."""
    if isinstance(schema, dict):
        yield from strings([schema.get(key) for key in ("enum", "const", "default")])
        schema = list(schema.values())
    for child in schema if isinstance(schema, list) else ():
        yield from _choices(child)


def _schema_faults(answer: Any, validator: "Validator", name: str) -> list[Fault]:
    from referencing.exceptions import Unresolvable

    try:
        errors = list(islice(validator.iter_errors(answer), _MAX_ERRORS))
    except RecursionError:
        raise too_deep() from None
    except OverflowError:
        return [Fault("too_large", "a number is too large to check")]
    except Unresolvable as link:
        raise GigachadError(f"organs.{name}.schema: cannot resolve $ref {link.ref!r}") from None
    faults = []
    for error in errors:
        if error.validator == "required" and not error.absolute_path:
            required: Any = error.validator_value
            absent = (key for key in required if key not in answer)
            faults += [Fault("missing_field", f"{key} is missing", key) for key in absent]
        else:
            code = "wrong_type" if error.validator == "type" else "schema"
            faults.append(_fault_at(error.absolute_path, code, error.message))
    return faults


def _model_faults(output: str, model: Any) -> list[Fault]:
    """A model's own validators are not in its JSON Schema."""
    from pydantic import ValidationError

    try:
        model.model_validate_json(output)
    except ValidationError as invalid:
        return [_fault_at(error["loc"], "schema", error["msg"]) for error in invalid.errors()]
    except Exception as error:
        raise GigachadError(f"{model.__name__} raised {type(error).__name__}: {error}") from None
    return []


def _fault_at(path: Iterable[str | int], code: str, message: str) -> Fault:
    steps = list(path)
    if len(message) > 160:
        message = f"{message[:60]} ... {message[-90:]}"
    place = ".".join(map(str, steps)) or "the answer"
    field = steps[0] if steps and isinstance(steps[0], str) else None
    return Fault(code, f"{place}: {message}", field)


def _members(answer: Any) -> dict[str | None, Any]:
    return dict(answer) if isinstance(answer, dict) else {None: answer}


def _filler_faults(answer: Any, task: Task, choices: set[str]) -> Iterator[Fault]:
    for field, value in _members(answer).items():
        for text in set(strings(value)) - choices:
            if is_placeholder(text) and text not in task.input:
                yield Fault("placeholder", f"{field or 'the answer'} is a placeholder", field)
                break
            if loops(Text(text)) and text not in task.input:
                yield Fault("loop", f"{field or 'the answer'} repeats itself", field)
                break


def _copy_faults(answer: Any, task: Task, example: Example, choices: set[str]) -> list[Fault]:
    """A label may rightly equal an example's. Facts from the example's own input may not."""
    if example.input.strip() == task.input.strip():
        return []
    shown = _members(decoded(example.output))
    borrowed: dict[str | None, int] = {}
    for field, value in _members(answer).items():
        if field not in shown or value != shown[field]:
            continue
        for leaf in leaves(value):
            text = leaf if isinstance(leaf, str) else json.dumps(leaf).removesuffix(".0")
            if text in choices or len(text) < 4 or text.casefold() in task.input.casefold():
                continue
            if text.casefold() in example.input.casefold():
                borrowed[field] = borrowed.get(field, 0) + 1
            if len(text.split()) >= _SENTENCE_WORDS:
                borrowed[field] = 2
    # One short fact in common, such as a country, can be chance.
    if sum(borrowed.values()) < 2:
        return []
    return [
        Fault("copied_example", f"{field or 'the answer'} is copied from an example", field)
        for field in borrowed
    ]
