"""Its two fields are spoilt as in `ariz`."""

from gigachad.routes.ariz.audit import NEEDS_KEY, harmless, wrong

__all__ = ["NEEDS_KEY", "harmless", "wrong"]
