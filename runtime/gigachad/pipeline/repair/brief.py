"""What the wound is asked, in a run and in training alike."""

import json
import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from gigachad.core.organ import Organ
from gigachad.core.request import Request
from gigachad.core.task import Task
from gigachad.core.verdict import Verdict
from gigachad.parsing.salvage import salvage_members
from gigachad.pipeline.repair import schemas


def helper_turn(
    helper: Organ, route: Organ, task: Task, output: str, verdict: Verdict, diagnosis: str
) -> str:
    """A helper organ's template, filled in one pass so that no slot is filled twice."""
    slots = {
        "input": route.user_turn(task),
        "prompt": helper.prompt,
        "output": output,
        "reason": verdict.reason,
        "diagnosis": diagnosis,
    }
    return re.sub(r"\{(\w+)\}", lambda slot: slots.get(slot[1], slot[0]), helper.template).strip()


class Brief:
    def __init__(
        self, wound: Organ, route: Organ, task: Task, failed: str, check: Callable[[str], Verdict]
    ) -> None:
        self._wound, self._route, self._task = wound, route, task
        self._failed, self._check = failed, check
        self.schema: schemas.Schema | None = None
        if route.answer == "json":
            self.schema = route.repair_schema or schemas.bounded(route.schema, len(task.input))
        self.kept: dict[str, Any] = {}

    def keep_sound_fields(self, output: str, verdict: Verdict) -> Verdict:
        """Returns the verdict that says most about what is still wrong."""
        self.kept = {}
        if not self.schema or not (members := salvage_members(output)):
            return verdict
        if not verdict.fields:
            salvaged = self._check(json.dumps(members, ensure_ascii=False))
            verdict = salvaged if salvaged.fields else verdict
        if verdict.fields and self._wound.keep_fields:
            names = self.schema.get("properties", ())
            self.kept = {n: members[n] for n in names if n in members and n not in verdict.fields}
        return verdict

    def _diagnosis(self, verdict: Verdict) -> str:
        """Other reasons quote the rejected text. For code they give the error or failed example."""
        advice = (self._wound.diagnoses | self._route.diagnoses).get(verdict.code, verdict.reason)
        if self._route.answer == "code":
            return f"An earlier attempt failed: {verdict.reason}. {advice}"
        return advice

    def request(self, verdict: Verdict, advice: str | None = None) -> Request:
        wound, route, task = self._wound, self._route, self._task
        diagnosis = advice or self._diagnosis(verdict)
        turn = helper_turn(wound, route, task, self._failed, verdict, diagnosis)
        return Request(
            organ="wound",
            task=task.input,
            messages=route.messages(turn, task),
            tools=[] if self.schema else route.tools_for(task),
            schema=self.schema and schemas.keeping(self.schema, self.kept),
            template_options=route.chat_options | wound.chat_options,
            decoding=replace(
                wound.decoding,
                max_tokens=max(wound.max_tokens, route.max_tokens),
                stop=wound.stop or route.stop,
            ),
        )
