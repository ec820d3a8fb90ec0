"""Public: what the shim and each route are held to."""

from gigachad.probes.fuzz.properties import fuzz_route, fuzz_shim

__all__ = ["fuzz_route", "fuzz_shim"]
