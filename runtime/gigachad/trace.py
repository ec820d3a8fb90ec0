"""Public: reading a run's trace."""

from gigachad.core.trace import Trace, read_trace

__all__ = ["Trace", "read_trace"]
