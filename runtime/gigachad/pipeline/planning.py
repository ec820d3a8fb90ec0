"""What a suite sets out to do, refused where it could not measure anything."""

from msgspec.structs import replace

from gigachad.backends.registry import declares
from gigachad.core.errors import SetupError
from gigachad.core.organ import Organ
from gigachad.core.records import Plan
from gigachad.core.settings import Config, Policy
from gigachad.core.task import UNSUPPORTED, Task
from gigachad.pipeline.judging import Examiner
from gigachad.pipeline.models import Models


def plan_suite(
    models: Models,
    name: str,
    tasks: list[Task],
    runs: dict[str, int],
    *,
    policy: Policy | None = None,
    own_tasks: bool = True,
    reading: str = "",
) -> Plan:
    """`runs` is how many to make, by the id of each selected task."""
    suite = models.config.suites[name]
    policy = policy or suite.policy
    plan = Plan(
        suite=name,
        policy=policy,
        fallback=suite.fallback and policy != "organ_only" and models.fallback is not None,
        tasks=tasks,
        runs={task.id: list(range(runs[task.id])) for task in tasks if task.id in runs},
        must_pass=suite.must_pass,
        scored=suite.scored,
        known_failures=models.profile.known_failures.get(name, ()),
        recorded_answers=suite.recorded_answers,
        slices=suite.slices,
        own_tasks=own_tasks,
        reading=reading,
    )
    _require_a_model(models, plan)
    _require_a_judge(models.config, plan)
    require_likelihoods(models, plan)
    return plan


def organs_of(config: Config, plan: Plan) -> dict[str, Organ]:
    names = sorted({task.route or UNSUPPORTED for task in plan.tasks} - {UNSUPPORTED})
    suite = config.suites.get(plan.suite)
    organs = {name: config.route(name) for name in names}
    if suite is None or suite.temperature is None:
        return organs
    writers = (organ for organ in organs.values() if not organ.choose)
    return organs | {organ.name: replace(organ, temperature=suite.temperature) for organ in writers}


def require_likelihoods(models: Models, plan: Plan) -> None:
    for organ in organs_of(models.config, plan).values():
        if organ.choose and not declares(
            (model := models.model_for(organ)).spec, "has_likelihoods"
        ):
            raise SetupError(
                f"the route {organ.name} compares the likelihoods of its choices, and the"
                f" {model.kind} backend gives none; use a backend that does, such as cpu, or an"
                " organ of your own that writes a letter for the scorer `choice`"
            )


def reaches_a_model(plan: Plan, organ: Organ, task: Task) -> bool:
    return not organ.fallback_only or (plan.fallback and "organ_7b" not in task.skip_chains)


def _require_a_model(models: Models, plan: Plan) -> None:
    """A task that is asked of no model would be recorded as the model's miss."""
    config, suite = models.config, models.config.suites[plan.suite]
    tasks = [task for task in plan.tasks if not task.should_miss]
    organs = [config.organs.get(task.route or "") for task in tasks]
    asked = [
        o is not None and reaches_a_model(plan, o, t) for o, t in zip(organs, tasks, strict=True)
    ]
    is_used = any(asked)
    declared = suite.fallback and plan.policy != "organ_only" and models.profile.fallback != "none"
    for task, organ, is_asked in zip(tasks, organs, asked, strict=True):
        # Turning the fallback off for one run leaves misses, which the baseline then shows.
        if organ and not is_asked and not (declared and is_used):
            raise SetupError(
                f"suites.{plan.suite}: {task.id} has the route {organ.name}, which only the"
                " fallback model answers, and this run has no fallback; give it another `route`,"
                ' or set policy = "escalate" and a fallback'
            )
    if tasks and not is_used:
        raise SetupError(
            f"suites.{plan.suite}: no route matches any task; give the suite a `route`"
        )


def _require_a_judge(config: Config, plan: Plan) -> None:
    examiner, applying = Examiner(config, plan.suite), set[str]()
    for task in plan.tasks:
        if organ := config.organs.get(task.route or ""):
            deciding, scorers = examiner.scorers(organ, task)
            applying.update(scorer.name for scorer in scorers)
            if deciding is None and not organ.has_check:
                raise SetupError(
                    f"suites.{plan.suite}: nothing would judge {task.id}: it has no answer key,"
                    f" and organs.{organ.name} has no schema or verifier"
                )
    for scorer in examiner.declared:
        if scorer.name not in applying:
            raise SetupError(
                f"suites.{plan.suite}: the scorer {scorer.name} needs the column"
                f" `{scorer.needs}`, which no task has"
            )
    for column in plan.slices:
        if not any(column in task for task in plan.tasks):
            raise SetupError(f"suites.{plan.suite}.slices: no task has the column `{column}`")
