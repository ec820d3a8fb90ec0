"""Classing one claim by its evidence."""

import ast
import os
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path

from gigachad.backends.registry import declares, portable
from gigachad.core.errors import GigachadError, unknown
from gigachad.core.files import read_text
from gigachad.core.settings import Config
from gigachad.core.task import Task
from gigachad.pipeline.suites import load_suite
from gigachad.probes.audit import audit_route
from gigachad.results.scores import Scores
from gigachad.tools.ledger.claims import FIGURE_SLOT, Claim
from gigachad.tools.ledger.evidence import Evidence, read_evidence
from gigachad.tools.ledger.figures import figure_in, is_quoted
from gigachad.tools.ledger.staleness import routes_in, stale_benchmark_parts, stale_suite_parts
from gigachad.tools.ledger.weights import stale_weights


class Standing(StrEnum):
    RUNTIME = "measured runtime"
    SURGERY = "measured model surgery"
    SCAFFOLD = "scaffold"
    UNSAFE = "unsafe"


@dataclass
class Entry:
    name: str
    claim: Claim
    supported_as: Standing = Standing.SCAFFOLD
    disagreements: list[str] = field(default_factory=list)
    """Where the figure is not what its evidence or its quote says. These fail a check."""
    doubts: list[str] = field(default_factory=list)
    """Other reasons why the claim is unsafe."""
    notes: list[str] = field(default_factory=list)

    @property
    def standing(self) -> Standing:
        return Standing.UNSAFE if self.disagreements or self.doubts else self.supported_as

    @property
    def remarks(self) -> list[str]:
        return [*self.disagreements, *self.doubts, *self.notes]


class Assessor:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._audit_fault = cache(self._audit)

    def assess(self, name: str, claim: Claim) -> Entry:
        for route in set(claim.routes) - set(self._config.routes):
            raise GigachadError(f"claim {name}: {unknown('route', route, self._config.routes)}")
        entry, routes = Entry(name, claim), list(claim.routes)
        if claim.test:
            self._find_test(entry)
        elif not claim.evidence:
            entry.doubts.append("no evidence")
        elif evidence := self._check_figure(entry):
            self._weigh(entry, evidence)
            for parts in (evidence.parts, *(scores.fingerprint for scores in evidence.suites)):
                routes += (route for route in routes_in(parts) if route in self._config.routes)
        entry.doubts += filter(None, map(self._audit_fault, dict.fromkeys(routes)))
        if claim.quote:
            self._check_quote(entry)
        return entry

    def _relative(self, error: Exception) -> str:
        """The ledger is committed, so it must read the same in every checkout."""
        return str(error).replace(f"{self._config.root}{os.sep}", "")

    def _check_figure(self, entry: Entry) -> Evidence | None:
        claim = entry.claim
        try:
            evidence = read_evidence(self._config.root / claim.evidence, claim.paths)
            found = figure_in(evidence.figures, claim)
        except GigachadError as error:
            entry.disagreements.append(f"the evidence gives no figure: {self._relative(error)}")
            return None
        if found != claim.figure:
            entry.disagreements.append(f"the evidence says {found}, not {claim.figure}")
        return evidence

    def _check_quote(self, entry: Entry) -> None:
        claim = entry.claim
        try:
            if not is_quoted(read_text(self._config.root / claim.quoted_in), claim):
                quote = claim.quote.replace(FIGURE_SLOT, claim.figure)
                entry.disagreements.append(f"{claim.quoted_in} does not say {quote!r}")
        except GigachadError as error:
            entry.disagreements.append(self._relative(error))

    def _weigh(self, entry: Entry, evidence: Evidence) -> None:
        if evidence.stand_ins:
            entry.notes.append(f"{' and '.join(evidence.stand_ins)} models")
        else:
            entry.supported_as = Standing.SURGERY if evidence.is_surgery else Standing.RUNTIME
        stale = stale_benchmark_parts(self._config, evidence.parts) if evidence.parts else []
        for scores in evidence.suites:
            profile, tasks = Path(entry.claim.evidence).parent.name, self._tasks(entry, scores)
            stale += stale_suite_parts(self._config.under(profile), scores, tasks)
            stale += self._changed_models(profile, scores)
            try:
                stale += stale_weights(self._config, profile, scores)
            except GigachadError as error:
                entry.doubts.append(f"its weights cannot be read: {self._relative(error)}")
        if stale:
            entry.doubts.append(f"stale: {', '.join(dict.fromkeys(stale))} changed")
        judged = evidence.names_a_model and not evidence.is_surgery
        if judged and not (evidence.suites or evidence.parts):
            entry.notes.append("no fingerprint, so not checked for staleness")

    def _tasks(self, entry: Entry, scores: Scores) -> list[Task] | None:
        config, other = self._config, entry.claim.tasks
        if scores.suite in config.suites and not (other or config.suites[scores.suite].tasks):
            entry.notes.append("its tasks are not in the project, and were not checked")
            return None
        try:
            tasks = load_suite(config, scores.suite, config.root / other if other else None)
        except GigachadError as error:
            entry.doubts.append(f"stale: {self._relative(error)}")
            return None
        if len(scores.tasks) < len(tasks):
            entry.notes.append(f"only {len(scores.tasks):,} of {len(tasks):,} tasks were run")
        return tasks

    def _changed_models(self, folder: str, scores: Scores) -> list[str]:
        """A baseline in a profile's folder stands for that profile's model."""
        profile = self._config.profiles.get(folder)
        if profile is None or declares(scores.model, "recorded"):
            return []
        declared = {profile.model, *(organ.model for organ in self._config.organs.values())}
        same = set(scores.model.split(", ")) <= set(map(portable, filter(None, declared)))
        return [] if same else [f"the model of the profile {folder}"]

    def _find_test(self, entry: Entry) -> None:
        file, *names = entry.claim.test.partition("[")[0].split("::")
        try:
            body = ast.parse(read_text(self._config.root / file)).body
        except (GigachadError, SyntaxError, ValueError) as error:
            entry.doubts.append(f"no evidence: {self._relative(error)}")
            return
        for name in names:
            found = next((node for node in body if getattr(node, "name", None) == name), None)
            if found is None:
                entry.doubts.append(f"no evidence: {file} has no {name}")
                return
            body = getattr(found, "body", [])

    def _audit(self, route: str) -> str | None:
        audit = audit_route(self._config, route)
        if audit.problems:
            return f"the {route} verifier fails its audit"
        return None if audit.measured else f"the {route} verifier has no good answer to audit with"
