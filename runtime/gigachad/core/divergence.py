"""How far one model's next-token distributions lie from another's."""

from msgspec import Struct


class TaskShift(Struct, frozen=True, kw_only=True):
    task: str
    kl: float
    top_token_agreement: float
    tokens: int


class TokenShift(Struct, frozen=True, kw_only=True):
    task: str
    position: int
    """In the answer, from 0."""
    after: str
    """The end of the answer so far."""
    token: str
    kl: float
    reference_probability: float
    candidate_probability: float
    candidate_top_token: str


class Divergence(Struct, frozen=True, kw_only=True):
    """Means over every token of the reference's answers. One task gives no error or interval."""

    kl: float
    """KL(reference || candidate), in nats a token."""
    kl_standard_error: float | None
    kl_interval: tuple[float, float] | None
    top_token_agreement: float
    top_token_agreement_interval: tuple[float, float] | None
    tasks: int
    tokens: int
    worst_tasks: list[TaskShift]
    worst_tokens: list[TokenShift]
