"""A name is spoilt as in `cache_matcher`."""

from gigachad.routes.cache_matcher.audit import NEEDS_KEY, wrong

__all__ = ["NEEDS_KEY", "wrong"]
