"""How fast a variant wrote its answers."""

from gigachad.core.trace import Trace


def tokens_per_second(trace: Trace) -> float | None:
    """Tokens written, over model time with the prompts' reading. A reused answer took none."""
    steps = [n for n in trace.nodes.values() if n.stage == "organ" and n.model and not n.reused]
    tokens = sum(step.completion_tokens or 0 for step in steps)
    seconds = sum(step.latency_ms for step in steps) / 1000
    return tokens / seconds if tokens and seconds else None
