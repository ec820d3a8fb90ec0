"""Public: tying a benchmark's figures to the organs that gave them."""

from gigachad.tools.ledger import organ_fingerprint

__all__ = ["organ_fingerprint"]
