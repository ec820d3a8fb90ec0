"""The truth ledger: each declared claim, classed by what its evidence shows."""

from collections import Counter

from gigachad.core.settings import Config
from gigachad.results.page import Table, as_markdown
from gigachad.tools.ledger.assess import Assessor, Entry, Standing
from gigachad.tools.ledger.claims import CLAIMS_FILE, read_claims
from gigachad.tools.ledger.staleness import organ_fingerprint

__all__ = ["LEDGER_FILE", "Entry", "Standing", "assess", "ledger_text", "organ_fingerprint"]

LEDGER_FILE = "reports/TRUTH_LEDGER.md"
_MEANINGS = {
    Standing.RUNTIME: "measured on real models or real code",
    Standing.SURGERY: "measured on pruned or adapted weights",
    Standing.SCAFFOLD: "shown only by a test, or by scripted, replayed or stand-in models",
    Standing.UNSAFE: "no evidence, stale or contrary evidence, or a verifier that fails its audit",
}


def assess(config: Config) -> list[Entry]:
    """The project's claims, by class. No model is loaded."""
    assessor = Assessor(config)
    claims = read_claims(config.root / CLAIMS_FILE)
    entries = [assessor.assess(name, claim) for name, claim in claims.items()]
    return sorted(entries, key=lambda entry: list(Standing).index(entry.standing))


def ledger_text(entries: list[Entry]) -> str:
    counts = Counter(entry.standing for entry in entries)
    classes = "".join(
        f"- **{standing}** ({counts[standing]}): {meaning}\n"
        for standing, meaning in _MEANINGS.items()
    )
    rows = [
        (
            entry.standing,
            entry.claim.text,
            entry.claim.figure or "-",
            entry.claim.command or "-",
            entry.claim.source or "-",
            "; ".join(entry.remarks) or "-",
        )
        for entry in entries
    ]
    table = as_markdown([Table(("Class", "Claim", "Figure", "Command", "Source", "Notes"), rows)])
    about = f"`gigachad ledger` writes this from `{CLAIMS_FILE}`. The evidence decides each class."
    return f"# Truth ledger\n\n{about}\n\n{classes}\n{table}"
