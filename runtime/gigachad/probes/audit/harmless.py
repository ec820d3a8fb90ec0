"""Changes to a good answer that leave it as good."""

import json
from collections.abc import Iterator
from typing import Any

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded
from gigachad.probes.audit.code_variants import harmless_code
from gigachad.probes.audit.samples import CODE, as_text
from gigachad.routes.ariz.check import OPERATORS
from gigachad.routes.shared.principles import PRINCIPLES, principle_number


def harmless_variants(
    good: str, task: Task, organ: Organ, family: str | None
) -> Iterator[tuple[str, str]]:
    if family in CODE:
        yield from harmless_code(family, good, task)
        return
    yield "blank_lines", f"\n{good}\n\n"
    yield "think_first", f"<think>Perhaps 99? No: {{read it again}}.</think>\n{good}"
    if organ.answer == "json" and isinstance(answer := decoded(good), dict | list):
        yield "indented", json.dumps(answer, indent=2, ensure_ascii=False)
        yield "compact_ascii", json.dumps(answer, separators=(",", ":"))
        yield "sorted_keys", json.dumps(answer, sort_keys=True)
        yield from ((kind, as_text(value)) for kind, value in _reworded(answer, family))
    elif family in ("renderer", "chat", "identity"):
        yield "lead_in", f"Certainly. {good}"
        yield "curly_apostrophes", good.replace("'", "’")


def _reworded(answer: Any, family: str | None) -> Iterator[tuple[str, Any]]:
    if family == "ariz":
        numbers = [principle_number(operator) or 1 for operator in answer[OPERATORS]]
        yield "operator_numbers", answer | {OPERATORS: numbers}
        yield "operator_names", answer | {OPERATORS: [PRINCIPLES[n][0] for n in numbers]}
    if family in ("ariz", "contradiction_extractor"):
        yield "extra_field", answer | {"confidence": 0.8}
    if family in ("triz_operator", "claim_extractor"):
        yield "other_order", answer[::-1]
    if family == "claim_extractor":
        yield "lower_case", [{"claim": item["claim"].lower().rstrip(".")} for item in answer]
