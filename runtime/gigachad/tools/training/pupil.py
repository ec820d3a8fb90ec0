"""The organ or wound that is trained, and the project as it stands without the adapter."""

from dataclasses import dataclass

from msgspec.structs import replace

from gigachad.backends.registry import declares
from gigachad.core.errors import GigachadError, unknown
from gigachad.core.model import Model
from gigachad.core.organ import Organ
from gigachad.core.secrets import without_address
from gigachad.core.settings import Config
from gigachad.pipeline.models import Models, Overrides


@dataclass(frozen=True)
class Pupil:
    config: Config
    """With all that the profile sets on the organ, but its adapter."""
    untrained: Config
    """With none of that, since a prompt cut down for training would weaken the base."""
    overrides: Overrides
    organ: Organ
    model: Model

    @classmethod
    def named(cls, project: Config, overrides: Overrides, name: str) -> "Pupil":
        models = Models(project, overrides)
        known = [n for n in project.writing_routes if not project.organs[n].fallback_only]
        if name not in (*known, "wound"):
            raise GigachadError(unknown("organ that can be trained", name, [*known, "wound"]))
        config = _with(models.config, models.config.organs[name])
        model = Models(config, overrides).model_for(config.organs[name])
        if not declares(model.spec, "takes_adapter"):
            raise GigachadError(
                f"{without_address(model.spec)} takes no adapter; name a local model with --model"
            )
        untrained = _with(config, project.organs[name])
        return cls(config, untrained, overrides, config.organs[name], model)


def _with(config: Config, organ: Organ) -> Config:
    bare = {organ.name: replace(organ, adapter=None)}
    helpers = config.helpers | bare if organ.helper else config.helpers
    return replace(config, organs=config.organs | bare, helpers=helpers)
