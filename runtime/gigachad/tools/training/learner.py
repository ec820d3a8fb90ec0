"""A model with a LoRA adapter, and its loss on the answers of some rows."""

import ctypes
import platform
import shutil
from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from typing import Any

from gigachad.backends.checkpoint import ADAPTER_FILES
from gigachad.backends.gpu import unplanned_attention
from gigachad.backends.transformers.driver import cache_name
from gigachad.backends.transformers.loading import load_model
from gigachad.tools.training.rows import WIDTH_STEP, Row

_TOKENS_A_PASS = 2048
_LEAST_SHARED = 16
_NO_LOSS = -100
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


class Learner:
    def __init__(self, folder: Path, rank: int, seed: int) -> None:
        self._torch = torch = import_module("torch")
        self._library, self._peft = import_module("transformers"), import_module("peft")
        base = load_model(folder)
        if base.device.type == "cpu":
            _keep_freed_memory()
        self.dtype = torch.bfloat16 if _has_fast_bf16(torch, base.device) else torch.float32
        for weight in base.parameters():  # Not the buffers: rotary frequencies need their bits.
            weight.data = weight.data.to(self.dtype)
        self._cache_name = cache_name(base)
        torch.manual_seed(seed)
        settings = self._peft.LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM"
        )
        self.model = self._peft.get_peft_model(base, settings)
        self.weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        layers = self._cache().layers
        self._shares = all(type(layer) is self._library.DynamicLayer for layer in layers)

    def _cache(self) -> Any:
        return self._library.DynamicCache(config=self.model.config)

    def learn(self, rows: Sequence[Row]) -> None:
        """Add the gradient of the mean loss a token."""
        tokens = sum(len(row.answer) for row in rows)
        for part, shared in self._passes(rows):
            (self._loss(part, shared) / tokens).backward()

    def loss(self, rows: Sequence[Row]) -> float:
        with self._torch.no_grad():
            total = sum(float(self._loss(*one)) for one in self._passes(rows))
        return total / sum(len(row.answer) for row in rows)

    def _passes(self, rows: Sequence[Row]) -> Iterator[tuple[list[Row], int]]:
        """Rows that fit in memory together, and how many tokens they all start with."""
        part: list[Row] = []
        for row in sorted(rows):
            shared, width = self._shared([*part, row]), max(map(_length, [*part, row]))
            if part and shared + (len(part) + 1) * (width - shared) > _TOKENS_A_PASS:
                yield part, self._shared(part)
                part = []
            part.append(row)
        yield part, self._shared(part)

    def _shared(self, rows: list[Row]) -> int:
        if not self._shares or len(rows) == 1:
            return 0
        columns = zip(*(row.prompt[:-1] for row in rows), strict=False)
        length = sum(1 for _ in takewhile(lambda tokens: len(set(tokens)) == 1, columns))
        return length if length >= _LEAST_SHARED else 0

    def _loss(self, rows: list[Row], shared: int) -> Any:
        """The prompt and examples are read once. Padding comes last, where no token sees it."""
        torch, device = self._torch, self.model.device
        read_width = _rounded(max(map(_length, rows)) - 1 - shared)
        width = shared + read_width + 1
        kept = min(read_width, _rounded(width - min(len(row.prompt) for row in rows)))
        ids = [row.prompt + row.answer + row.answer[-1:] * (width - _length(row)) for row in rows]
        labels = [
            [_NO_LOSS] * len(row.prompt) + row.answer + [_NO_LOSS] * (width - _length(row))
            for row in rows
        ]
        tokens = torch.tensor(ids, device=device)
        wanted = torch.tensor(labels, device=device)[:, -kept:]
        is_half = self.dtype != torch.float32
        with (
            torch.autocast(device.type, torch.bfloat16, enabled=is_half),
            import_module("peft.helpers").disable_input_dtype_casting(self.model, active=is_half),
            unplanned_attention(),
        ):
            read: dict[str, Any] = {"use_cache": False}
            if shared:
                read = {"use_cache": True, self._cache_name: self._cache()}
                self.model(input_ids=tokens[:1, :shared], logits_to_keep=1, **read)
                read[self._cache_name].batch_repeat_interleave(len(rows))
            logits = self.model(input_ids=tokens[:, shared:-1], logits_to_keep=kept, **read).logits
        return torch.nn.functional.cross_entropy(
            logits[:, -kept:].flatten(0, 1).float(), wanted.flatten(), reduction="sum"
        )

    def adapter(self) -> dict[str, Any]:
        state = self._peft.get_peft_model_state_dict(self.model, save_embedding_layers=False)
        return {name: tensor.detach().cpu().clone() for name, tensor in state.items()}

    def restore(self, adapter: dict[str, Any]) -> None:
        self._peft.set_peft_model_state_dict(self.model, adapter)

    def save(self, adapter: dict[str, Any], folder: Path, base: str) -> None:
        """`base` is the model as the project names it, and not its place in a cache."""
        settings = self.model.peft_config["default"]
        settings.base_model_name_or_path, settings.inference_mode = base, True
        names = sorted({name.split(".")[-3] for name in adapter})
        settings.target_modules = names
        settings.save_pretrained(folder)
        halved = {name: tensor.half() for name, tensor in adapter.items()}
        save_file = import_module("safetensors.torch").save_file
        save_file(halved, folder / ADAPTER_FILES[1], metadata={"format": "pt"})
        shutil.copymode(*(folder / name for name in ADAPTER_FILES))  # It is written as private.


def _rounded(width: int) -> int:
    """torch compiles and keeps a CPU kernel for each shape, so there should be few."""
    return width + -width % WIDTH_STEP


def _length(row: Row) -> int:
    return len(row.prompt) + len(row.answer)


def _keep_freed_memory() -> None:
    """glibc returns each large tensor's pages, and faulting them in again is a third of a step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, -1)


def _has_fast_bf16(torch: Any, device: Any) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
