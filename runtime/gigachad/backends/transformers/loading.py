"""Loading a model and its adapter, and refusing what transformers would only warn of."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gigachad.backends import checkpoint
from gigachad.backends.adapter import half_names, read_adapter
from gigachad.backends.conversions import converted
from gigachad.backends.environment import CACHE_TOKENS
from gigachad.core.digest import digest
from gigachad.core.errors import BackendError, GigachadError

DEVICE = "GIGACHAD_DEVICE"
_OFFLINE = {"trust_remote_code": False, "local_files_only": True}


def obstacle() -> str | None:
    if missing := [name for name in ("torch", "transformers") if not find_spec(name)]:
        return f"it needs {' and '.join(missing)}: pip install 'pytest-gigachad[transformers]'"
    return None


@contextmanager
def explained(place: Path) -> Iterator[None]:
    try:
        yield
    except GigachadError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        if "out of memory" in cause:
            cause = f"{cause.partition('. ')[0]}; lower {CACHE_TOKENS}, or use a smaller model"
        raise BackendError(f"{place}: {type(error).__name__}: {cause}") from None


def device() -> Any:
    torch = import_module("torch")
    if not (asked := os.environ.get(DEVICE)):
        best = "mps" if torch.backends.mps.is_available() else "cpu"
        return torch.device("cuda" if torch.cuda.is_available() else best)
    try:
        return torch.ones(1, device=asked).device
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise GigachadError(f"{DEVICE}={asked}: torch cannot use it: {cause}") from None


def read_config(folder: Path) -> Any:
    library, path = import_module("transformers"), folder / "config.json"
    written = checkpoint.read_json(path)
    kind = str(written.get("model_type"))
    if kind not in library.CONFIG_MAPPING:
        raise BackendError(
            f"{path}: transformers {library.__version__} does not know the {kind!r} architecture"
            + (", and a model's own code is never run" if "auto_map" in written else "")
        )
    with explained(path):
        config = library.AutoConfig.from_pretrained(folder, **_OFFLINE)
    # An encoder would load as a causal model, and then attend both ways.
    encoder = type(config) in library.MODEL_FOR_MASKED_LM_MAPPING and not written.get("is_decoder")
    causal = type(config) in library.MODEL_FOR_CAUSAL_LM_MAPPING
    if encoder or not causal or config.is_encoder_decoder:
        raise BackendError(f"{path}: {kind!r} is not a causal language model")
    return config


def tokenizer_folder(folder: Path) -> Path:
    """Where there is no `tokenizer.json`, transformers makes one from the older files."""
    if (folder / "tokenizer.json").exists():
        return folder
    library = import_module("transformers")
    patterns = ("*.json", "*.jinja", *checkpoint.OLDER_TOKENIZERS)
    files = sorted(path for pattern in patterns for path in folder.glob(pattern))

    def convert(into: Path) -> None:
        with explained(folder):
            tokenizer = library.AutoTokenizer.from_pretrained(folder, **_OFFLINE)
            if tokenizer.vocab_size <= len(tokenizer.all_special_tokens):  # It found no files.
                raise BackendError(f"{folder}: there is no tokenizer")
            tokenizer.save_pretrained(into)
        for config in (*folder.glob("config.json"), *folder.glob("generation_config.json")):
            shutil.copyfile(config, into / config.name)

    key = digest([library.__version__, [checkpoint.file_digest(path) for path in files]])
    return converted(key, {"model": f"the tokenizer of {folder}"}, convert)


def load_model(folder: Path) -> Any:
    library, place = import_module("transformers"), device()
    with explained(folder), _without_adapter(folder) as view, _without_bars():
        model, report = library.AutoModelForCausalLM.from_pretrained(
            view,
            dtype="float32" if place.type == "cpu" else "auto",
            output_loading_info=True,
            **_OFFLINE,
        )
        if missing := sorted(report["missing_keys"]):  # They would be left random.
            raise BackendError(f"{folder}: the tensor {missing[0]} is missing")
        # Only the request decides how to decode.
        model.generation_config = library.GenerationConfig()
        return model.to(place).eval().requires_grad_(False)


def adapted(base: Any, adapter: Path) -> Any:
    """A copy of the modules, on the same tensors, with the adapter beside them."""
    tensors = (*base.parameters(), *base.buffers())
    with explained(adapter):
        model = deepcopy(base, {id(tensor): tensor for tensor in tensors})
        _attach(model, adapter)
    return model


@contextmanager
def _without_adapter(folder: Path) -> Iterator[Path]:
    """transformers would apply it as well, but only where PEFT happens to be installed."""
    if not (folder / checkpoint.ADAPTER_FILES[0]).exists():
        yield folder
        return
    with TemporaryDirectory() as view:
        for path in folder.iterdir():
            if path.name not in checkpoint.ADAPTER_FILES:
                Path(view, path.name).symlink_to(path.absolute())
        yield Path(view)


@contextmanager
def _without_bars() -> Iterator[None]:
    logging = import_module("transformers.utils.logging")
    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()


def _attach(model: Any, folder: Path) -> None:
    """Beside the weights, as PEFT runs it: merging into 16 bits would lose a small change."""
    scales, modules = read_adapter(folder), dict(model.named_modules())
    tensors = import_module("safetensors.torch").load_file(folder / checkpoint.ADAPTER_FILES[1])
    for name, scale in scales.items():
        if not (size := _linear_size(modules.get(name))):
            raise BackendError(f"{folder}: {name} is not LoRA on a projection of this model")
        down, up = (tensors[half].to(model.device).float() for half in half_names(name))
        if (down.shape[1], len(up)) != size:
            raise BackendError(f"{folder}: {name} was trained for a model of another size")
        modules[name].register_forward_hook(partial(_add_change, down.T, scale * up.T))


def _linear_size(module: Any) -> tuple[int, int] | None:
    if isinstance(module, import_module("torch").nn.Linear):
        return module.in_features, module.out_features
    if isinstance(module, import_module("transformers.pytorch_utils").Conv1D):
        return module.nx, module.nf
    return None


def _add_change(down: Any, up: Any, _module: Any, inputs: tuple[Any, ...], output: Any) -> Any:
    return (output + inputs[0].float() @ down @ up).to(output.dtype)
