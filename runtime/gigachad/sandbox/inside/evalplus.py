"""HumanEval+ and MBPP+ as EvalPlus grades them: the code must agree with a reference solution.

The reference runs in the tests' process, so the code sees neither it nor its results. The tasks
that are singled out below are those that EvalPlus singles out.
"""

import json
import math
import time
from collections.abc import Callable, Container
from copy import deepcopy
from typing import Any

from gigachad.sandbox.inside.cases import Cases, WrongAnswerError, brief

_LEAST_SECONDS, _TIMES_THE_REFERENCE = 4.0, 4
_ANY_ORDER = {2, 7, 111, 140, 232, 249, 579, 769}
_ONLY_WHETHER_NONE = {"check_str", "text_match_three", "text_starta_endb"}
_EVERY = range(100)
# JSON has no tuples. By MBPP number: which arguments have them, and at which depths.
_TUPLES: dict[int, tuple[Container[int], Container[int]]] = {
    int(number): shape
    for shape, numbers in (
        ((_EVERY, (0,)), "2 116 132 143 222 261 273 394 399 421 424 429 470 560 579 596 616 630"),
        ((_EVERY, (0,)), "726 740 744 809"),
        ((_EVERY, (1,)), "63 64 70 94 120 237 272 299 400 409 417 438 473 614 780"),
        ((_EVERY, (0, 1)), "259 278 401 445"),
        ((_EVERY, _EVERY), "580 615 791"),
        (((0,), (0,)), "250 307 405 446 617 720 763 808"),
        (((0,), (1,)), "75 413 444 722 753"),
        (((1,), (0,)), "106 750"),
    )
    for number in numbers.split()
}
_OTHER_TYPES: dict[int, Callable[..., list[Any]]] = {
    115: lambda items: [[set(one) if one and isinstance(one, list) else {} for one in items]],
    124: lambda real, imaginary: [float(real), complex(imaginary)],
    252: lambda number: [complex(number)],
}


def _pyramid_by_its_height(edge: float, height: float) -> int:
    return round(edge**2 + 2 * edge * math.sqrt((edge / 2) ** 2 + height**2))


def _distance_of_padded_digits(one: int, other: int) -> int:
    width = max(len(str(one)), len(str(other)))
    pairs = zip(str(one).zfill(width), str(other).zfill(width), strict=True)
    return sum(abs(int(left) - int(right)) for left, right in pairs)


_SECOND_READINGS: dict[int, Callable[..., int]] = {
    558: _distance_of_padded_digits,
    581: _pyramid_by_its_height,
}


def assert_agrees(
    cases: Cases, function: Any, *, name: str, reference: str, inputs: str, atol: float, mbpp: int
) -> None:
    """`inputs` is JSON, a list of arguments a case. `mbpp` is the task's number there, or 0."""
    names: dict[str, Any] = {}
    exec(compile(reference, "<reference>", "exec"), names)
    for written in json.loads(inputs):
        arguments = _restored(written, mbpp)
        copy, start = deepcopy(arguments), time.process_time()
        wanted = names[name](*copy)
        seconds = max(_LEAST_SECONDS, _TIMES_THE_REFERENCE * (time.process_time() - start))
        got = cases.call(function, deepcopy(arguments), seconds)
        if not atol and _is_floats(wanted):
            atol = 1e-6  # It then holds for the later cases too, as in EvalPlus.
        try:
            right = _is_right(got, wanted, arguments, name, mbpp, atol)
        except (TypeError, ValueError, OverflowError):
            right = False
        if not right:
            shown = ", ".join(map(brief.repr, arguments))
            raise WrongAnswerError(
                f"`{name}({shown})` returned {brief.repr(got)}, not {brief.repr(wanted)}"
            )


def _is_right(
    got: Any, wanted: Any, arguments: list[Any], name: str, mbpp: int, atol: float
) -> bool:
    if not mbpp and name == "find_zero":  # Any root will do.
        return bool(abs(sum(c * math.pow(got, n) for n, c in enumerate(arguments[0]))) <= atol)
    if mbpp and name in _ONLY_WHETHER_NONE:
        return (got if isinstance(got, bool) else got is not None) == (wanted is not None)
    if set(got) == set(wanted) if mbpp in _ANY_ORDER else got == wanted:
        return True
    if mbpp in _SECOND_READINGS and got == _SECOND_READINGS[mbpp](*arguments):
        return True
    if not atol or type(got) is not type(wanted):
        return False
    if isinstance(wanted, list | tuple) and len(got) != len(wanted):
        return False
    import numpy

    return bool(numpy.allclose(got, wanted, rtol=1e-7, atol=atol))


def _is_floats(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) and value else [value]
    return all(isinstance(item, float) for item in items)


def _restored(arguments: list[Any], mbpp: int) -> list[Any]:
    if mbpp in _OTHER_TYPES:
        return _OTHER_TYPES[mbpp](*arguments)
    places, depths = _TUPLES.get(mbpp, ((), ()))
    return [_tupled(one, depths) if n in places else one for n, one in enumerate(arguments)]


def _tupled(value: Any, depths: Container[int], depth: int = 0) -> Any:
    if isinstance(value, dict):
        return {key: _tupled(item, depths, depth + 1) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    items = [_tupled(item, depths, depth + 1) for item in value]
    return tuple(items) if depth in depths else items
