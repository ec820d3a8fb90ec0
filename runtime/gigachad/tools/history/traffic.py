"""Which organs fired, over many traces."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from gigachad.core.records import Node
from gigachad.core.trace import Trace
from gigachad.tools.history.cases import TracedCase, cases


@dataclass
class Use:
    requests: int = 0
    tasks: set[str] = field(default_factory=set)
    calls: int = 0
    passed: int = 0
    """Requests in which its verifier accepted one of its answers, without the answer key."""
    judged: bool = False
    errors: int = 0
    tokens: int = 0
    last: str = ""

    def add(self, nodes: list[Node]) -> None:
        """Count one request's steps."""
        generated = [node for node in nodes if node.model is not None and not node.reused]
        self.requests += 1
        self.tasks.add(nodes[0].task_id)
        self.calls += len(generated)
        self.tokens += sum(node.completion_tokens or 0 for node in generated)
        self.passed += any(node.verdict for node in nodes)
        self.judged |= any(node.verdict is not None for node in nodes)
        self.errors += any(node.error for node in nodes)
        self.last = max(self.last, *(node.time for node in nodes))


class Traffic:
    def __init__(self) -> None:
        self.traces = 0
        self.declared: set[str] = set()
        self._fallback_only: set[str] = set()
        self.uses: dict[str, Use] = defaultdict(Use)
        self.endings: Counter[str] = Counter()

    @property
    def requests(self) -> int:
        return self.endings.total()

    @property
    def never_fired(self) -> list[str]:
        return sorted(self.declared - self.uses.keys() - self._fallback_only)

    def add(self, trace: Trace) -> None:
        self.traces += 1
        self.declared.update(trace.header.organs)
        for case in cases(trace):
            self.endings[_ending(case)] += 1
            steps: dict[str, list[Node]] = defaultdict(list)
            for node in case.nodes:
                if node.stage == "organ" and node.model is None:
                    continue  # A recorded answer stood in for the organ.
                # Whichever organ's prompt or answer these two were given, it was not that organ.
                name = f"({node.stage})" if node.stage in ("shim", "fallback") else node.organ
                steps[name].append(node)
            if steps.keys() == {"(fallback)"} and case.node("organ") is None:
                self._fallback_only.add(case.nodes[0].organ)  # It fires no other way.
            for name, nodes in steps.items():
                self.uses[name].add(nodes)


def _ending(case: TracedCase) -> str:
    result = case.result
    if result is None:
        return "unfinished"
    if result.error is not None:
        return "ended in an error"
    if result.ok:
        return f"resolved by the {result.resolved_by}" if result.resolved_by else "passed"
    return "unsupported" if result.route == "unsupported" else "failed"
