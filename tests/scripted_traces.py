"""Traces written from a script, for tests of everything that follows the trace."""

from gigachad.core.records import Fingerprint, Header, Plan, Result
from gigachad.core.settings import Config, Gates
from gigachad.core.task import Task, task_id
from gigachad.core.trace import Trace
from gigachad.results.conclude import conclude
from gigachad.results.judge import Judge

MISS = {"ok": False, "code": "invalid_json", "reason": "not JSON", "organ_code": "invalid_json"}
PASS = {"ok": True, "code": "ok", "reason": "passed", "organ_code": "invalid_json"}
REPAIR = {"selected_chain": "organ_repair", "repair_attempted": True}
WOUND = REPAIR | {"wound_attempted": True, "calls": 2}
ENDINGS = {
    "o": PASS | {"organ_ok": True, "organ_code": "ok", "resolved_by": "organ"},
    "s": PASS | REPAIR | {"resolved_by": "shim"},
    "w": PASS | WOUND | {"resolved_by": "wound"},
    "f": PASS | {"selected_chain": "organ_7b", "used_fallback": True, "resolved_by": "fallback"},
    ".": MISS,
    "r": MISS | WOUND,
    "F": MISS | {"selected_chain": "organ_7b", "used_fallback": True},
    "x": MISS | {"selected_chain": None, "out_of_reach": True},
    "E": MISS | {"code": "error", "error": "the server closed the connection"},
}
"""A letter for each way a run can end. `?` never arrives, and `_` is not selected."""
PARTS = {"model.spec": "cpu:small", "ariz.prompt": "0123456789abcdef", "sampling": "greedy"}


def named(*scripts):
    return {f"T{number:02}": script for number, script in enumerate(scripts)}


def records(
    scripts,
    *,
    suite="ariz",
    model="cpu:small",
    exact=True,
    seed=0,
    parts=None,
    overridden=False,
    tasks=None,
    results=None,
    fingerprint=None,
    every=None,
    **plan,
):
    """`tasks` and `results` change fields by task id; `every` changes them on every result."""
    scripts = scripts if isinstance(scripts, dict) else named(*scripts)
    rows = {
        name: Task(
            **{"input": f"Do {name}", "id": name, "route": "ariz"} | (tasks or {}).get(name, {})
        )
        for name in scripts
    }
    yield Header(
        time="2027-01-02T10:00:00.000+00:00",
        version="0.1.0",
        profile="default",
        model=model,
        fallback="cpu:large",
        seed=seed,
        overridden=overridden,
    )
    runs = {
        name: selected
        for name, script in scripts.items()
        if (selected := [run for run, letter in enumerate(script) if letter != "_"])
    }
    plan = {"policy": "escalate", "fallback": True, "recorded_answers": suite == "rescue"} | plan
    yield Plan(suite=suite, tasks=list(rows.values()), runs=runs, **plan)
    traits = {"repeatable": exact, "organ_repeatable": exact, "instruction_set": "avx2"}
    yield Fingerprint(suite=suite, parts=PARTS | (parts or {}), **traits | (fingerprint or {}))
    usual = {"selected_chain": "organ_only", "calls": 1, "final": "{}", "latency_ms": 500.0}
    usual |= {"prompt_tokens": 80, "completion_tokens": 20}
    for name, script in scripts.items():
        for run, letter in enumerate(script):
            if letter in ENDINGS:
                fields = usual | ENDINGS[letter] | (every or {}) | (results or {}).get(name, {})
                where = {"suite": suite, "task": name, "run": run, "route": rows[name].route}
                yield Result(task_id=task_id(rows[name].input), **where, **fields)


def trace_of(scripts, *extra, **options):
    header, *rest = records(scripts, **options)
    trace = Trace(header)
    for record in (*rest, *extra):
        trace.add(record)
    return trace


class Project:
    """A folder of baselines, and runs concluded against it."""

    def __init__(self, root):
        self.root = root
        self.path = root / "baselines" / "default" / "ariz.json"

    def run(self, scripts, *extra, update=False, given=False, limits=None, **more):
        trace = trace_of(scripts, *extra, **more)
        gates = {suite: Gates(**limits or {}) for suite in trace.plans}
        judge = Judge(
            config=Config(root=self.root, gates=gates),
            baselines=self.root / "baselines",
            update=update,
            baselines_given=given,
        )
        return conclude(trace, judge)

    def record(self, scripts, *extra, **options):
        return self.run(scripts, *extra, update=True, **options)


def gate(conclusion, name):
    (found,) = (each for each in conclusion.judgement.gates if each.name == name)
    return found


def red(conclusion):
    return [each.name for each in conclusion.judgement.gates if each.status == "fail"]
