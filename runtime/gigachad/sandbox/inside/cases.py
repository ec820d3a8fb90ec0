"""What tests can call to try one case of a program or a function."""

import json
import reprlib
from decimal import Decimal
from typing import Any

from gigachad.sandbox.inside.link import Link

brief = reprlib.Repr()
brief.maxstring = brief.maxother = 100
brief.maxlist = brief.maxtuple = brief.maxdict = brief.maxset = 12


class WrongAnswerError(AssertionError):
    """Its text is the whole reason: the statement that raised it may be megabytes long."""


class Cases:
    def __init__(self, link: Link, is_contest: bool) -> None:
        self.link, self.is_contest = link, is_contest

    def run_program(self, given: str = "") -> str:
        self.link.calls += 1
        return str(self.link.ask("run_program", given, self.is_contest))

    def call(self, function: Any, arguments: list[Any], seconds: float) -> Any:
        self.link.calls += 1
        return self.link.ask("timed_call", function, arguments, seconds)

    def assert_prints(self, given: str, wanted: str) -> None:
        printed = self.run_program(given)
        same = _same_in_contest if self.is_contest else _same_words
        ours, theirs = (text.strip().split("\n") for text in (printed, wanted))
        if len(ours) != len(theirs) or not all(map(same, ours, theirs)):
            given, printed, wanted = map(brief.repr, (given, printed, wanted))
            raise WrongAnswerError(f"for the input {given} it printed {printed}, not {wanted}")

    def assert_returns(self, function: Any, given: str, wanted: str) -> None:
        """`given` has an argument a line, and all are JSON, in which a tuple is a list."""
        self.link.calls += 1
        got, key = self.link.ask("call_on_json", function, given.strip()), json.loads(wanted)
        if key != (list(got) if isinstance(got, tuple) else got):
            given, got, key = map(brief.repr, (given, got, key))
            raise WrongAnswerError(f"for the input {given} it returned {got}, not {key}")


def _same_in_contest(ours: str, theirs: str) -> bool:
    return ours.strip() == theirs.strip() or _same_numbers(ours.split(), theirs.split())


def _same_words(ours: str, theirs: str) -> bool:
    """Spacing is free, and 2 is 2.00. Without a point digits are text: 007 is not 7."""
    left, right = ours.split(), theirs.split()
    return len(left) == len(right) and all(
        one == other or ("." in one + other and _same_numbers([one], [other]))
        for one, other in zip(left, right, strict=True)
    )


def _same_numbers(ours: list[str], theirs: list[str]) -> bool:
    try:
        return list(map(Decimal, ours)) == list(map(Decimal, theirs))
    except ArithmeticError:
        return False
