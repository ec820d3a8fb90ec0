"""Checking that what one table names, another declares or a package installs."""

import re
from difflib import get_close_matches

from gigachad.config.tables import Fault
from gigachad.core.errors import GigachadError, unknown
from gigachad.core.extensions import installed
from gigachad.core.model import Model
from gigachad.core.organ import ScorerTable
from gigachad.core.settings import Config

_TAKEN_MARKERS = {
    *("and", "or", "not", "gigachad"),
    *("filterwarnings", "parametrize", "skip", "skipif", "usefixtures", "xfail"),
}


def check_references(config: Config) -> None:
    if config.profile not in config.profiles:
        raise Fault(("profile",), unknown("profile", config.profile, config.profiles))
    for name, profile in config.profiles.items():
        _check_spec(profile.model, ("profiles", name, "model"))
        if profile.fallback != "none":
            _check_spec(profile.fallback, ("profiles", name, "fallback"))
        for excused in profile.known_failures.keys() - config.suites.keys():
            keys = ("profiles", name, "known_failures", excused)
            raise Fault(keys, unknown("suite", excused, config.suites))
        for tuned in profile.organs.keys() - config.organs.keys():
            raise Fault(("profiles", name, "organs", tuned), unknown("organ", tuned, config.organs))
    for spec, options in config.models.items():
        _check_spec(spec, ("models", spec))
        if not re.fullmatch(r"(?:[A-Z_][A-Z0-9_]*)?", options.key_variable or ""):
            cause = "expected the name of an environment variable, in capitals, and not the key"
            raise Fault(("models", spec, "key_variable"), cause)
    for name, organ in config.organs.items():
        if organ.model is not None:
            _check_spec(organ.model, ("organs", name, "model"))
        _check_scorers(organ.scorers, ("organs", name, "scorers"))
    for name in config.gates.keys() - config.suites.keys():
        # Any other name may be a suite of ordinary tests, which only pytest can tell.
        if get_close_matches(name, config.suites, cutoff=0.65):
            hint = f"; for ordinary tests of that name, add an empty [suites.{name}]"
            raise Fault(("gates", name), unknown("suite", name, config.suites) + hint)
    for name, suite in config.suites.items():
        if fault := name_fault(name):
            raise Fault(("suites", name), fault)
        if suite.route is not None and suite.route not in config.routes:
            raise Fault(("suites", name, "route"), unknown("route", suite.route, config.routes))
        _check_scorers(suite.scorers, ("suites", name, "scorers"))


def name_fault(suite: str) -> str | None:
    if not suite.isidentifier() or suite.startswith("_"):
        return "a suite's name is a marker: use letters, digits and _"
    return "a suite's name is a marker, and this one is taken" if suite in _TAKEN_MARKERS else None


def _check_spec(spec: str, keys: tuple[str, ...]) -> None:
    try:
        Model(spec)
    except GigachadError as error:
        raise Fault(keys, str(error)) from None


def _check_scorers(scorers: tuple[str | ScorerTable, ...], keys: tuple[str, ...]) -> None:
    shown = set()
    for scorer in scorers:
        table: ScorerTable = {"name": scorer} if isinstance(scorer, str) else scorer
        name, threshold = table.get("name"), table.get("threshold", 0)
        if not isinstance(name, str) or not isinstance(table.get("as", ""), str):
            raise Fault(keys, 'a table needs a `name`, as in { name = "fields", tolerance = 0.01 }')
        if ":" not in name and name not in installed("scorer"):
            raise Fault(keys, unknown("scorer", name, installed("scorer")))
        if type(threshold) not in (int, float) or not 0 <= threshold <= 1:
            raise Fault(keys, "a `threshold` is a number from 0 to 1")
        if table.get("as", name) in shown:
            raise Fault(keys, f'{name} is here twice; give one another name with `as = "NAME"`')
        shown.add(table.get("as", name))
