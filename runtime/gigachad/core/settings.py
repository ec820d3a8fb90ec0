"""The tables of `gigachad.toml`, other than organs."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from gigachad.core.errors import GigachadError, unknown
from gigachad.core.model import Options, Precision
from gigachad.core.organ import Organ, ScorerTable

Policy = Literal["pick", "escalate", "organ_only"]
Share = Annotated[float, Meta(ge=0, le=1)]
Growth = Annotated[float, Meta(ge=0)]


class Tuning(Struct, frozen=True, kw_only=True):
    """The keys of an organ that a profile may set, since they go with its weights."""

    adapter: str | None = None
    prompt: str | None = None
    examples: tuple[()] | None = None
    """A trained organ may do without them."""
    temperature: Annotated[float, Meta(ge=0)] | None = None
    keep_fields: bool | None = None


class Profile(Struct, frozen=True, kw_only=True):
    model: str
    fallback: str = "none"
    precision: Precision = "int8"
    known_failures: dict[str, tuple[str, ...]] = {}
    """By suite, the ids of must-pass cases that these models cannot hold."""
    organs: dict[str, Tuning] = {}


class Suite(Struct, frozen=True, kw_only=True):
    tasks: str | None = None
    """A file, or `MODULE:FUNCTION`."""
    route: str | None = None
    """For rows that name none. Without it they are dispatched."""
    limit: Annotated[int, Meta(ge=1)] | None = None
    """Use only the first tasks of the configured file."""
    sample: Annotated[int, Meta(ge=1)] | None = None
    """Use only so many of them, drawn by `seed`."""
    seed: int = 0
    columns: dict[str, str] | tuple[str, ...] = {}
    """By our name for a column, the file's; or the names of a headerless table's columns."""
    policy: Policy = "organ_only"
    fallback: bool = True
    must_pass: bool = False
    scored: bool = True
    """False for tasks that exist to be harvested for training: no baseline and no gates."""
    temperature: Annotated[float, Meta(ge=0)] | None = None
    """Overrides the organs' own, to draw independent samples."""
    recorded_answers: bool = False
    """A row's `output` stands in for the organ's answer."""
    scorers: tuple[str | ScorerTable, ...] = ()
    """The first decides a pass. All are reported and gated."""
    slices: tuple[str, ...] = ()
    """Columns by whose values each metric is also given."""


class Gates(Struct, frozen=True, kw_only=True):
    """A `[gates.SUITE]` table. Rates are fractions of 1."""

    margin: Share = 0.05
    """The net loss allowed against the baseline."""
    min_gain: Annotated[float, Meta(gt=0, le=1)] | None = None
    max_runs: Annotated[int, Meta(ge=1, le=1000)] = 50
    """The most runs that may be drawn from a noisy model."""
    floors: dict[str, Share] = {}
    """By the name of a metric."""
    rescue_floor: Share | None = None
    pass_floor: Share | None = None
    organ_pass_floor: Share | None = None
    max_token_growth: Growth | None = None
    max_call_growth: Growth | None = None
    max_time_growth: Growth | None = None
    max_kl: Growth | None = None
    """The most drift from the baseline's model, in nats a token."""
    max_perplexity: Annotated[float, Meta(ge=1)] | None = None
    max_perplexity_growth: Growth | None = None
    perplexity_text: Annotated[str, Meta(min_length=1)] | None = None
    """A file. Without one, perplexity is that of the tasks' inputs."""


class Repair(Struct, frozen=True, kw_only=True):
    wound: bool = True
    critic: bool = False
    candidates: tuple[Annotated[int, Meta(ge=1, le=32)], ...] = (1, 1, 2, 4)
    """How many answers the wound draws in each round."""


class Config(Struct, frozen=True, kw_only=True):
    root: Path = Path()
    """The folder that holds `gigachad.toml`, or the working folder where there is none."""
    profile: str = "default"
    profiles: dict[str, Profile] = {}
    models: dict[str, Options] = {}
    """By spec."""
    organs: dict[str, Organ] = {}
    helpers: dict[str, Organ] = {}
    """The wound and its critic."""
    suites: dict[str, Suite] = {}
    gates: dict[str, Gates] = {}
    repair: Repair = Repair()

    @property
    def routes(self) -> list[str]:
        return [name for name, organ in self.organs.items() if not organ.helper]

    @property
    def writing_routes(self) -> list[str]:
        """Those whose model writes the answer, and does not choose it."""
        return [name for name in self.routes if not self.organs[name].choose]

    def under(self, name: str) -> "Config":
        """With that profile's settings written into the organs."""
        profile = self.profiles.get(name)
        if profile is None or not profile.organs:
            return self
        organs = dict(self.organs)
        for organ, tuning in profile.organs.items():
            given = {key: value for key, value in asdict(tuning).items() if value is not None}
            organs[organ] = replace(organs[organ], **given)
        return replace(
            self,
            profiles=self.profiles | {name: replace(profile, organs={})},
            organs=organs,
            helpers=self.helpers | {n: organs[n] for n in self.helpers if organs[n].helper},
        )

    def route(self, name: str) -> Organ:
        organ = self.organs.get(name)
        if organ is None or organ.helper:
            raise GigachadError(unknown("route", name, self.routes))
        return organ
