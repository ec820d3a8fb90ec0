"""The steps of training: their order, when to stop, and going on after a kill."""

import math
import time
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

from msgspec import Struct, structs

from gigachad.core.errors import GigachadError
from gigachad.core.progress import progress
from gigachad.tools.training.learner import Learner
from gigachad.tools.training.rows import Row, Split

SAVE_SECONDS = 20.0
_EPOCHS, _LEAST_STEPS = 2, 60
_LOOKS, _PATIENCE = 6, 2
_WARM_UP = 0.05


class Settings(Struct, frozen=True, kw_only=True):
    rank: int = 8
    learning_rate: float = 1e-3
    batch: int = 8
    steps: int | None = None
    seed: int = 0

    def steps_for(self, rows: int) -> int:
        return self.steps or max(_LEAST_STEPS, _EPOCHS * math.ceil(rows / self.batch))


class Fitted(Struct):
    step: int = 0
    losses: dict[int, float] = {}
    """On the rows that are held back, by step."""
    best: dict[str, Any] = {}
    """The adapter at `best_step`."""

    @property
    def best_step(self) -> int:
        return min((step for step in self.losses if step), key=self.losses.__getitem__)

    @property
    def has_stalled(self) -> bool:
        return bool(self.best) and sum(step > self.best_step for step in self.losses) >= _PATIENCE


def fit(learner: Learner, rows: Split, settings: Settings, checkpoint: Path) -> Fitted:
    """The batch and rate of a step depend on its number alone, so a resumed run ends the same."""
    torch, steps = import_module("torch"), settings.steps_for(len(rows.learnt))
    optimiser = torch.optim.AdamW(learner.weights, weight_decay=0.0, fused=True)
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        learner.restore(saved["adapter"])
        optimiser.load_state_dict(saved["optimiser"])
        state = Fitted(**saved["state"])
        progress.show(f"resuming after step {state.step} of {steps}", always=True)
    else:
        state = Fitted(losses={0: learner.loss(rows.held_back)})
    looks = {math.ceil(steps * look / _LOOKS) for look in range(1, _LOOKS + 1)}
    first, started = state.step, time.monotonic()
    saved_at = started
    while state.step < steps and not state.has_stalled:
        rising, falling = (state.step + 1) / max(1, _WARM_UP * steps), 1 - state.step / steps
        optimiser.param_groups[0]["lr"] = settings.learning_rate * min(rising, falling)
        learner.learn(_batch(rows.learnt, settings, state.step))
        if not torch.nn.utils.clip_grad_norm_(learner.weights, 1.0).isfinite():
            raise GigachadError(f"step {state.step + 1} diverged; lower --learning-rate")
        optimiser.step()
        optimiser.zero_grad()
        state.step += 1
        if state.step in looks:
            state.losses[state.step] = learner.loss(rows.held_back)
            if state.best_step == state.step:
                state.best = learner.adapter()
        if state.step in looks or time.monotonic() - saved_at >= SAVE_SECONDS:
            parts = {"adapter": learner.adapter(), "optimiser": optimiser.state_dict()}
            torch.save(parts | {"state": structs.asdict(state)}, checkpoint.with_suffix(".draft"))
            checkpoint.with_suffix(".draft").replace(checkpoint)
            saved_at = time.monotonic()
        left = (time.monotonic() - started) / (state.step - first) * (steps - state.step)
        progress.show(
            f"step {state.step} of {steps}, held-back loss {state.losses[max(state.losses)]:.3f},"
            f" {timedelta(seconds=round(left))} left",
            always=state.step == first + 1,
        )
    progress.clear()
    return state


def _batch(rows: list[Row], settings: Settings, step: int) -> list[Row]:
    epoch, place = divmod(step, math.ceil(len(rows) / settings.batch))
    shuffled = Random(f"{settings.seed}:{epoch}").sample(rows, len(rows))
    return shuffled[place * settings.batch : (place + 1) * settings.batch]
