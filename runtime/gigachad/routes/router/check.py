"""The `router` route: the answer is a route's name."""

from gigachad.config import load_config
from gigachad.core.functions import declare
from gigachad.core.organ import Organ
from gigachad.core.task import UNSUPPORTED, Task
from gigachad.core.verdict import Verdict
from gigachad.routes.shared.choices import one_of


@declare(version=1)
def verify_route_name(output: str, task: Task, organ: Organ) -> Verdict:
    return one_of(output, {UNSUPPORTED, *load_config(organ.root).routes}, "a route's name")
