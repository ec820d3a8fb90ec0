"""The shape that `triz_operator` and `claim_extractor` share."""

from typing import Any

from gigachad.core.errors import Refusal
from gigachad.parsing.strict import parse_json

MAX_OBJECTS = 500


def parse_objects(output: str, **types: type) -> list[dict[str, Any]]:
    """A non-empty JSON array of objects, each with these keys, of exactly these types."""
    answer = parse_json(output)
    if not isinstance(answer, list):
        raise Refusal("the answer is not a JSON array", "wrong_type")
    if not answer:
        raise Refusal("the array is empty", "empty_list")
    if len(answer) > MAX_OBJECTS:
        raise Refusal(f"the array has over {MAX_OBJECTS} items", "too_large")
    for index, item in enumerate(answer):
        if not isinstance(item, dict):
            raise Refusal(f"[{index}] is not an object", "wrong_type")
        for key, kind in types.items():
            if key not in item:
                raise Refusal(f"[{index}].{key} is missing", "missing_field")
            if type(item[key]) is not kind:
                name = "an integer" if kind is int else "a string"
                raise Refusal(f"[{index}].{key} is not {name}", "wrong_type")
    return answer
