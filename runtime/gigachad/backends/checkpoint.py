"""Finding a model's files, and hashing what is in them."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from gigachad.core.digest import digest
from gigachad.core.errors import BackendError
from gigachad.core.files import read_text, write_text
from gigachad.core.folders import cache_folder
from gigachad.core.progress import progress

INDEX = "model.safetensors.index.json"
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
_WANTED = ["*.json", "*.safetensors", "chat_template.jinja", "LICENSE*"]
_SETTLED_NS = 2_000_000_000
Value = TypeVar("Value")


class AddedToken(msgspec.Struct):
    content: str
    special: bool = False
    normalized: bool = False
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False


class _NamedTemplate(msgspec.Struct):
    name: str
    template: str


def locate(name: str, revision: str | None = None) -> Path:
    """The folder for a path or a Hugging Face id. A model fetched once needs no network again."""
    if folder := on_disk(name, revision):
        return folder
    import huggingface_hub as hub

    progress.show(f"fetching {name}", always=True)
    try:
        return Path(
            hub.snapshot_download(
                name, revision=revision, allow_patterns=_WANTED, ignore_patterns=["*/*"]
            )
        )
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise BackendError(f"{name} is not a folder, and fetching it failed: {cause}") from None


def on_disk(name: str, revision: str | None = None) -> Path | None:
    """None for a Hugging Face id that has yet to be fetched whole."""
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for an unknown user)
    if folder.is_dir():
        return folder
    if name.startswith((".", "/", "~")) or name.count("/") > 1 or folder.exists():
        raise BackendError(f"{name}: not a folder; expected a model's folder or a Hugging Face id")
    import huggingface_hub as hub

    with suppress(BackendError, ValueError):
        cached = hub.try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(cached, str):
            folder = Path(cached).parent
            tokenizer = (folder / "tokenizer.json", folder / "tokenizer_config.json")
            if all(path.exists() for path in (*weight_files(folder), *tokenizer)):
                return folder
    return None


def read_json(path: Path, *, optional: bool = False) -> dict[str, Any]:
    if not path.exists():
        if optional:
            return {}
        raise BackendError(f"{path.parent}: there is no {path.name}")
    try:
        value = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise BackendError(f"{path}:{error.lineno}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise BackendError(f"{path}: nested too deeply, or a number is too long") from None
    if not isinstance(value, dict):
        raise BackendError(f"{path}: expected a JSON object")
    return value


def _setting(path: Path, key: str, kind: Any, default: Value) -> Value:
    """One key of a JSON file, either of which may be absent."""
    value = read_json(path, optional=True).get(key)
    try:
        return default if value is None else msgspec.convert(value, kind, str_keys=True)
    except msgspec.ValidationError as error:
        raise BackendError(f"{path}: {key}: {error}") from None


def weight_files(folder: Path) -> list[Path]:
    """As in transformers, a single file wins over an index left behind by an earlier save."""
    if (folder / "model.safetensors").exists():
        return [folder / "model.safetensors"]
    index: dict[str, str] = _setting(folder / INDEX, "weight_map", dict[str, str], {})
    shards = sorted(set(index.values()))
    files = [folder / name for name in shards] or sorted(folder.glob("*.safetensors"))
    if not files:
        raise BackendError(
            f"{folder}: there are no .safetensors weights; serve other formats, such as GGUF,"
            " through the `openai` backend"
        )
    return files


def open_shard(path: Path) -> Any:
    from safetensors import SafetensorError, safe_open

    try:
        return safe_open(path, framework="numpy")
    except (SafetensorError, OSError) as error:
        raise BackendError(f"{path}: not a readable safetensors file: {error}") from None


def tensor_places(files: list[Path]) -> dict[str, Path]:
    """The file that holds each tensor."""
    places: dict[str, Path] = {}
    for path in files:
        with open_shard(path) as shard:
            names = shard.keys()
        for name in names:
            if places.setdefault(name, path) != path:
                raise BackendError(
                    f"{path}: {name} is also in {places[name].name}; remove the stale file"
                )
    return places


def file_digest(path: Path) -> str:
    """SHA-256 of a file, remembered until the file changes in any way."""
    try:
        stat = path.stat()
        # Unlike the modification time, the change time cannot be set back.
        stamp = digest([stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
        memo = cache_folder() / "digests" / digest(str(path.resolve()))
        if memo.exists() and (remembered := read_text(memo).split())[:1] == [stamp]:
            return remembered[1]
        settled = time.time_ns() - stat.st_ctime_ns > _SETTLED_NS
        with path.open("rb") as file:
            value = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise BackendError(f"{path}: {error.strerror}") from None
    if settled:  # A second write within one clock tick would leave the same stamp.
        write_text(memo, f"{stamp} {value}")
    return value


def chat_template(folder: Path, name: str = "default") -> str:
    """Empty where the model has none of that name."""
    files = {path.stem: path for path in folder.glob("additional_chat_templates/*.jinja")}
    if (default := folder / "chat_template.jinja").exists():
        files["default"] = default
    if files:
        return read_text(files[name]) if name in files else ""
    kind = str | list[_NamedTemplate]
    found: Any = _setting(folder / "tokenizer_config.json", "chat_template", kind, "")
    listed = [_NamedTemplate("default", found)] if isinstance(found, str) else found
    return next((row.template for row in listed if row.name == name), "")


def end_token_ids(folder: Path) -> list[int]:
    found: list[int] = []
    for name in ("generation_config.json", "config.json"):
        ids: Any = _setting(folder / name, "eos_token_id", int | list[int], [])
        found += ids if isinstance(ids, list) else [ids]
    return found


def special_spellings(folder: Path) -> dict[str, str]:
    """`bos_token`, `eos_token` and the like, as chat templates use them."""
    settings = read_json(folder / "special_tokens_map.json", optional=True)
    settings |= read_json(folder / "tokenizer_config.json", optional=True)
    return {
        name: spelling
        for name, value in settings.items()
        if name.endswith("_token")
        and isinstance(spelling := value.get("content") if isinstance(value, dict) else value, str)
    }


def tokens_to_add(folder: Path) -> list[tuple[int | None, AddedToken]]:
    """What the tokenizer's other files declare and `tokenizer.json` lacks, with any stated id."""
    config = folder / "tokenizer_config.json"
    numbered: dict[int, AddedToken] = _setting(
        config, "added_tokens_decoder", dict[int, AddedToken], {}
    )
    named = list(special_spellings(folder).values())
    for path in (config, folder / "special_tokens_map.json"):
        for key in ("additional_special_tokens", "extra_special_tokens"):
            more: Any = _setting(path, key, list[str | AddedToken] | dict[str, str], [])
            more = more.values() if isinstance(more, dict) else more
            named += [token if isinstance(token, str) else token.content for token in more]
    if not numbered:
        older = read_json(folder / "added_tokens.json", optional=True).items()
        numbered = {n: AddedToken(text, normalized=True) for text, n in older if isinstance(n, int)}
    declared: dict[str, tuple[int | None, AddedToken]] = {
        numbered[number].content: (number, numbered[number]) for number in sorted(numbered)
    }
    for spelling in filter(None, named):
        declared.setdefault(spelling, (None, AddedToken(spelling)))[1].special = True
    present: list[AddedToken] = _setting(
        folder / "tokenizer.json", "added_tokens", list[AddedToken], []
    )
    for token in present:
        if token.content in declared and token.special >= declared[token.content][1].special:
            del declared[token.content]
    return list(declared.values())


def fingerprint(folder: Path, adapter: Path | None = None) -> dict[str, str]:
    """Hashes of all that decides a model's text. Where the files lie plays no part."""
    config = read_json(folder / "config.json")
    for note in ("_name_or_path", "transformers_version"):
        config.pop(note, None)
    tokenizer = file_digest(folder / "tokenizer.json")
    parts = {
        "weights": digest([config, [file_digest(path) for path in weight_files(folder)]]),
        "tokenizer": digest([tokenizer, special_spellings(folder), end_token_ids(folder)]),
        "chat_template": digest(chat_template(folder)),
    }
    if added := tokens_to_add(folder):
        parts["tokenizer"] = digest([parts["tokenizer"], msgspec.to_builtins(added)])
    if for_tools := chat_template(folder, "tool_use"):
        parts["tool_template"] = digest(for_tools)
    if adapter:
        parts["adapter"] = adapter_digest(adapter)
    return parts


def adapter_digest(folder: Path) -> str:
    return digest([file_digest(folder / name) for name in ADAPTER_FILES])
