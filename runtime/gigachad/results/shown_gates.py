"""Which gates a reader is shown. `summary.json` holds them all."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from gigachad.results.page import Heading, Lines, Table

Json = dict[str, Any]
_STATUS = {"pass": "pass", "not_judged": "not judged", "fail": "FAIL"}
# What the gates of every suite say when all is well. Anything else, such as a warning, is shown.
_ALL_IS_WELL = re.compile(
    r"none found|none in \S+ results?|all of \S+ results? arrived|compared with [^;]*"
    r"|the baseline's \S+ tasks? stand|[^;]*; (exact|noisy, [^;]*), margin [^;]*"
)


def distinct_gates(summary: Json) -> list[Json]:
    """With no repair the first answer is the final one, so two gates say one thing."""
    gates = summary["gates"]
    plain = (name for name, suite in summary["suites"].items() if suite["policy"] == "organ_only")
    twins = {f"{name}.pass_rate": f"{name}.organ_pass_rate" for name in plain}
    repeats = [gate | {"name": twins[gate["name"]]} for gate in gates if gate["name"] in twins]
    return [gate for gate in gates if gate not in repeats]


def is_routine(gate: Json) -> bool:
    return gate["status"] == "pass" and bool(_ALL_IS_WELL.fullmatch(gate["detail"]))


def tally(gates: Iterable[Json]) -> Heading:
    counts = Counter(gate["status"] for gate in gates)
    return Heading(
        f"Gates: {'RED' if counts['fail'] else 'green'} ({counts['fail']} failed,"
        f" {counts['pass']} passed, {counts['not_judged']} not judged)"
    )


def gate_lines(gates: list[Json]) -> Lines:
    """The red ones come last, where the eye lands in a terminal."""
    rows = [_cells(gate) for gate in sorted(gates, key=lambda gate: gate["status"] == "fail")]
    names, states = (max((len(row[at]) for row in rows), default=0) for at in (0, 1))
    return Lines([f"{state:<{states}}  {name:<{names}}  {detail}" for name, state, detail in rows])


def gate_table(gates: Iterable[Json]) -> Table:
    """The red ones come first."""
    ordered = sorted(gates, key=lambda gate: gate["status"] != "fail")
    return Table(["gate", "status", "detail"], list(map(_cells, ordered)))


def _cells(gate: Json) -> tuple[str, str, str]:
    return gate["name"], _STATUS[gate["status"]], gate["detail"]
