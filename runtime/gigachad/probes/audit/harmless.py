"""Changes to a good answer that leave it as good, on any route."""

import json
from collections.abc import Iterator

from gigachad.core.organ import Organ
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded
from gigachad.probes.audit.damage import as_text
from gigachad.probes.audit.kit import Kit


def harmless_variants(good: str, task: Task, organ: Organ, kit: Kit) -> Iterator[tuple[str, str]]:
    yield "blank_lines", f"\n{good}\n\n"
    yield "think_first", f"<think>Perhaps 99? No: {{read it again}}.</think>\n{good}"
    if organ.answer == "json" and isinstance(answer := decoded(good), dict | list):
        yield "indented", json.dumps(answer, indent=2, ensure_ascii=False)
        yield "compact_ascii", json.dumps(answer, separators=(",", ":"))
        yield "sorted_keys", json.dumps(answer, sort_keys=True)
    yield from ((kind, as_text(value)) for kind, value in kit.harmless(good, task, organ))
