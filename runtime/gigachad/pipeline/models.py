"""Which model serves each organ: a profile, with whatever the user overrode."""

import os
from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import fields, replace

from gigachad.backends.protocol import Backend
from gigachad.backends.registry import check_adapter, declares, open_backend
from gigachad.core.errors import GigachadError, unknown
from gigachad.core.extensions import load_extension
from gigachad.core.model import SHARED_KEY, Model, Options, Precision
from gigachad.core.organ import Organ
from gigachad.core.secrets import host_of, without_address
from gigachad.core.settings import Config


class Overrides(Struct, frozen=True, kw_only=True):
    profile: str | None = None
    model: str | None = None
    fallback: str | None = None
    precision: Precision | None = None
    adapters: dict[str, str] = {}
    beside: tuple[str, ...] = ()
    """Other specs that the same command asks, whose hosts count as well."""


def options_for(config: Config, profile: str, spec: str, *beside: str | None) -> Options:
    """`beside` are the command line's specs. Between two hosts, the shared key goes to neither."""
    options, kind = config.models.get(spec, Options()), Model(spec).kind
    if options != Options():
        taken = getattr(load_extension("backend", kind), "options", ())
        for field in fields(Options):
            if field.name not in taken and getattr(options, field.name) != field.default:
                raise GigachadError(
                    f'[models."{without_address(spec)}"]: the {kind} backend takes no {field.name}'
                )
    if options.key_variable is not None or not host_of(spec):
        return options
    chosen = config.profiles[profile]
    specs = [spec, *beside, chosen.model, chosen.fallback]
    specs += [organ.model for organ in config.organs.values()]
    specs += [name for name, table in config.models.items() if table.key_variable == SHARED_KEY]
    hosts = {host_of(each) for each in specs if each} - {None}
    return replace(options, key_variable="") if len(hosts) > 1 else options


class Models:
    def __init__(self, config: Config, overrides: Overrides) -> None:
        self._overrides = overrides
        for name in ("profile", "model", "fallback"):
            if getattr(overrides, name) == "":  # Such as an unset variable in a script.
                raise GigachadError(f"the {name} is empty; name one, or leave the option out")
        self.profile_name = overrides.profile or config.profile
        if self.profile_name not in config.profiles:
            raise GigachadError(unknown("profile", self.profile_name, config.profiles))
        self.config = config = config.under(self.profile_name)
        for name in overrides.adapters.keys() - config.organs.keys():
            raise GigachadError(unknown("organ", name, config.organs))
        self.profile = profile = config.profiles[self.profile_name]
        self.main = self._model(overrides.model or profile.model, overrides.precision)
        specs = [
            overrides.model or organ.model or profile.model for organ in config.organs.values()
        ]
        if overrides.precision and not any(declares(spec, "takes_precision") for spec in specs):
            raise GigachadError(
                f"a precision would change nothing in {without_address(self.main.spec)}, which"
                " runs as it is"
            )
        fallback = overrides.fallback or profile.fallback
        if os.environ.get("NO_7B_FALLBACK", "").lower() not in ("", "0", "false", "no"):
            fallback = "none"
        self.fallback = None if fallback == "none" else self._model(fallback)
        self.open: Callable[[Model], Backend] = open_backend
        self._backends: dict[Model, Backend] = {}
        self._served: dict[tuple[str, str], Model] = {}

    def _model(
        self, spec: str, precision: Precision | None = None, adapter: str | None = None
    ) -> Model:
        config, given = self.config, self._overrides
        beside = (given.model, given.fallback, *given.beside)
        options = options_for(config, self.profile_name, spec, *beside)
        return Model(spec, precision or self.profile.precision, adapter, str(config.root), options)

    def is_overridden(self, suites: Iterable[str]) -> bool:
        """Whether these suites meet other models than the profile's baseline is about."""
        given, organs = self._overrides, self.config.organs.values()
        specs = {self.profile.model, *(organ.model for organ in organs if organ.model)}
        precisions = {self.profile.precision, *(o.precision for o in organs if o.precision)}
        fallback = self.fallback.spec if self.fallback else "none"
        declared = filter(None, map(self.config.suites.get, suites))
        can_fall_back = any(suite.fallback and suite.policy != "organ_only" for suite in declared)
        return (
            (given.model is not None and specs != {given.model})
            or (given.precision is not None and precisions != {given.precision})
            or bool(given.adapters)
            or (fallback != self.profile.fallback and (can_fall_back or self.fallback is not None))
        )

    def model_for(self, organ: Organ, route: Organ | None = None) -> Model:
        """A helper organ with no model settings of its own uses those of the route it serves."""
        key = (organ.name, route.name if route else "")
        if key not in self._served:
            adapter = self._overrides.adapters.get(organ.name, organ.adapter)
            if route and not (organ.model or organ.precision or adapter):
                self._served[key] = self.model_for(route)
            else:
                spec = self._overrides.model or organ.model or self.main.spec
                precision = self._overrides.precision or organ.precision or self.main.precision
                self._served[key] = self._model(spec, precision, adapter)
                check_adapter(self._served[key])
        return self._served[key]

    def backend(self, model: Model) -> Backend:
        if model not in self._backends:
            self._backends[model] = self.open(model)
        return self._backends[model]

    def opened(self, model: Model) -> Backend | None:
        return self._backends.get(model)

    def close(self) -> None:
        while self._backends:
            self._backends.popitem()[1].close()
