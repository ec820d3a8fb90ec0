"""Finding a model's files, and hashing what is in them."""

import hashlib
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from gigachad.backends.hub import Repository
from gigachad.core.digest import digest
from gigachad.core.errors import BackendError
from gigachad.core.files import read_text, write_text
from gigachad.core.folders import cache_folder
from gigachad.core.progress import progress

INDEX = "model.safetensors.index.json"
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
OLDER_TOKENIZERS = ("*.model", "merges.txt", "vocab.txt")
_PICKLES = "pytorch_model*.bin"
_WANTED = ("*.json", "*.safetensors", "*.jinja", "LICENSE*")
_SETTLED_NS = 2_000_000_000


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


def locate(
    name: str,
    revision: str | None = None,
    *,
    examine: Callable[[Path], object] = lambda folder: None,
    older_formats: bool = False,
) -> Path:
    """The folder for a path or a Hugging Face id. A model fetched once needs no network again.

    `examine` may refuse the model by its config, before any weights are fetched.
    """
    if folder := on_disk(name, revision, older_formats=older_formats):
        examine(folder)
        return folder
    remote = repository(name, revision)
    examine(remote.fetch_config())
    progress.show(f"fetching {name}", always=True)
    folder = remote.fetch([*_WANTED, *OLDER_TOKENIZERS] if older_formats else _WANTED)
    if older_formats and not _safetensors(folder):
        remote.fetch([_PICKLES])
    return folder


def repository(name: str, revision: str | None = None) -> Repository:
    name, pinned, pin = name.partition("@")
    if pinned and not pin:
        raise BackendError(f"{name}@: expected a commit, tag or branch after the @")
    return Repository(name, pin or revision)


def on_disk(name: str, revision: str | None = None, *, older_formats: bool = False) -> Path | None:
    """None for a Hugging Face id that has yet to be fetched whole."""
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for an unknown user)
    if folder.is_dir():
        _refuse_other_contents(folder)
        return folder
    if folder.suffix.lower() == ".gguf":
        raise BackendError(f"{name}: a GGUF file runs as gguf:{name}")
    remote = repository(name, revision)
    if name.startswith((".", "/", "~")) or remote.name.count("/") > 1 or folder.exists():
        raise BackendError(f"{name}: not a folder; expected a model's folder or a Hugging Face id")
    cached = remote.cached()
    return cached if cached and _is_whole(cached, older_formats) else None


def _refuse_other_contents(folder: Path) -> None:
    if (folder / "config.json").exists():
        return
    if (folder / ADAPTER_FILES[0]).exists():
        raise BackendError(
            f"{folder} is an adapter; name its base as the model, and it as the organ's `adapter`"
        )
    if found := sorted(folder.glob("*.gguf")):
        raise BackendError(f"{folder}: a GGUF file runs as gguf:{found[0]}")


def _is_whole(folder: Path, older_formats: bool) -> bool:
    try:
        weights = weight_files(folder, pickles=older_formats)
    except BackendError:
        return False
    tokenizers = ("tokenizer.json", *OLDER_TOKENIZERS) if older_formats else ("tokenizer.json",)
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in tokenizers)
    return has_tokenizer and all(p.exists() for p in (*weights, folder / "tokenizer_config.json"))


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


def _setting[Value](path: Path, key: str, kind: Any, default: Value) -> Value:
    """One key of a JSON file, either of which may be absent."""
    value = read_json(path, optional=True).get(key)
    try:
        return default if value is None else msgspec.convert(value, kind, str_keys=True)
    except msgspec.ValidationError as error:
        raise BackendError(f"{path}: {key}: {error}") from None


def weight_files(folder: Path, *, pickles: bool = False) -> list[Path]:
    files = _safetensors(folder)
    if pickles and not files:
        single = list(folder.glob("pytorch_model.bin"))
        files = single or _shards(folder / "pytorch_model.bin.index.json")
    if not files:
        raise BackendError(
            f"{folder}: there are no .safetensors weights; .bin weights run on the `transformers`"
            " backend, and a GGUF file as gguf:FILE"
        )
    return files


def _safetensors(folder: Path) -> list[Path]:
    """As in transformers, a single file wins over an index left behind by an earlier save."""
    loose = [path for path in folder.glob("*.safetensors") if path.name not in ADAPTER_FILES]
    return list(folder.glob("model.safetensors")) or _shards(folder / INDEX) or sorted(loose)


def _shards(index: Path) -> list[Path]:
    places: dict[str, str] = _setting(index, "weight_map", dict[str, str], {})
    return [index.parent / name for name in sorted(set(places.values()))]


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


def fingerprint(
    folder: Path, adapter: Path | None = None, words: Path | None = None, *, pickles: bool = False
) -> dict[str, str]:
    """Hashes of all that decides a model's text. Where the files lie plays no part.

    `words` is the tokenizer's folder, if it is another.
    """
    config = read_json(folder / "config.json")
    for note in ("_name_or_path", "transformers_version"):
        config.pop(note, None)
    weights, words = weight_files(folder, pickles=pickles), words or folder
    tokenizer = file_digest(words / "tokenizer.json")
    parts = {
        "weights": digest([config, [file_digest(path) for path in weights]]),
        "tokenizer": digest([tokenizer, special_spellings(words), end_token_ids(words)]),
        "chat_template": digest(chat_template(words)),
    }
    if added := tokens_to_add(words):
        parts["tokenizer"] = digest([parts["tokenizer"], msgspec.to_builtins(added)])
    if for_tools := chat_template(words, "tool_use"):
        parts["tool_template"] = digest(for_tools)
    if adapter:
        parts["adapter"] = adapter_digest(adapter)
    return parts


def adapter_digest(folder: Path) -> str:
    return digest([file_digest(folder / name) for name in ADAPTER_FILES])
