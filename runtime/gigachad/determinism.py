"""Public: whether a model repeats itself."""

from gigachad.probes.determinism import Determinism

__all__ = ["Determinism"]
