"""What the page is given. Cases and steps are arrays, which page/cases.js names again."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

from gigachad.core.records import Node, Result
from gigachad.core.task import Task
from gigachad.core.trace import CaseKey, Trace
from gigachad.results.explanation import key_text
from gigachad.results.shown_gates import distinct_gates
from gigachad.results.suite import SuiteRun, is_error, is_missing, suites_of

_ABOUT = ("time", "version", "profile", "model", "fallback", "seed", "explanations")


def page_data(trace: Trace, summary: dict[str, Any]) -> dict[str, Any]:
    packer = _Packer(trace)
    suites = [packer.suite(suite, summary) for suite in suites_of(trace)]
    return {name: summary[name] for name in _ABOUT} | {
        "gates": distinct_gates(summary),
        "judged": trace.judgement is not None or bool(summary["gates"]),
        "suites": suites,
        "texts": list(packer.texts),
    }


class _Packer:
    def __init__(self, trace: Trace) -> None:
        self.texts: dict[str | None, int] = defaultdict(count().__next__)
        """Each distinct text, with its place in the page's list."""
        self._nodes: dict[CaseKey, list[Node]] = defaultdict(list)
        self._checks: dict[CaseKey, list[str]] = defaultdict(list)
        for node in trace.nodes.values():
            self._nodes[node.suite, node.task, node.run].append(node)
        for check in trace.checks:
            self._checks[check.suite, check.task, check.run].append(check.failure)

    def suite(self, suite: SuiteRun, summary: dict[str, Any]) -> dict[str, Any]:
        figures, texts = summary["suites"][suite.name], self.texts
        tasks = []
        for name, results in suite.results.items():
            task = suite.tasks[name]
            key = key_text(task)
            cases = [self._case(result, task) for result in results]
            tasks.append((name, texts[task.route], texts[task.input], texts[key], cases))
        return {name: value for name, value in figures.items() if name != "scores"} | {
            "name": suite.name,
            "fingerprint": suite.fingerprint.parts,
            "comparison": summary["comparisons"].get(suite.name),
            "rows": tasks,
        }

    def _case(self, result: Result, task: Task) -> tuple[object, ...]:
        texts, key = self.texts, (result.suite, result.task, result.run)
        nodes = self._nodes.get(key, ())
        places = {node.id: place for place, node in enumerate(nodes)}
        return (
            result.run,
            texts[_ending(result)],
            texts[result.code],
            texts[result.reason],
            texts[result.final],
            texts[None if result.organ_ok else result.organ_code],
            texts[result.selected_chain],
            [*self._checks.get(key, ()), *(f"leak: {leak}" for leak in result.leaks)],
            [self._step(node, places, task) for node in nodes],
            texts[result.final_by],
            [(texts[name], value) for name, value in result.scores.items()],
        )

    def _step(self, node: Node, places: dict[str, int], task: Task) -> tuple[object, ...]:
        texts, verdict = self.texts, node.verdict
        code, reason = (None, None) if verdict is None else (verdict.code, verdict.reason)
        return (
            texts[node.stage],
            [places[parent] for parent in node.parents if parent in places],
            texts[node.model],
            [texts[part] for turn in _turns(node) for part in turn],
            texts[_weighed(node, task) if node.likelihoods else node.output],
            1 if verdict else 0,
            texts["error" if node.error else code],
            texts[node.error or reason],
            (node.prompt_tokens or 0) + (node.completion_tokens or 0),
            round(node.latency_ms),
            int(node.reused),
            texts[(node.chain or "organ_only") if node.food or node.poison else None],
            round(node.conductance_after * 1000),
        )


def _weighed(node: Node, task: Task) -> str:
    pairs = zip(node.likelihoods, task.get("choices", ()), strict=False)
    ranked = sorted(pairs, key=lambda pair: -pair[0])
    return "\n".join(["log-likelihood  choice", *(f"{n:14.3f}  {text}" for n, text in ranked)])


def _turns(node: Node) -> Iterator[tuple[str, str]]:
    if node.tools:
        yield "tools", json.dumps(node.tools, ensure_ascii=False, indent=1)
    for turn in node.prompt:
        calls = (json.dumps(call, ensure_ascii=False) for call in turn.get("tool_calls", ()))
        yield turn["role"], "\n".join(filter(None, [turn.get("content"), *calls]))


def _ending(result: Result) -> str:
    if result.ok:
        return result.resolved_by or ("fallback" if result.used_fallback else "organ")
    if is_error(result) or is_missing(result):
        return "error"
    return "out_of_reach" if result.out_of_reach else "miss"
