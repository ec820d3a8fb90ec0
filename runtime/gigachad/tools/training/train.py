"""Training one adapter, from its sources to a PEFT folder with a record of its data."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from gigachad.backends import checkpoint, hub
from gigachad.backends.adapter import read_adapter
from gigachad.backends.chat import ChatTokenizer
from gigachad.backends.transformers import loading
from gigachad.core.claimed_folder import ClaimedFolder
from gigachad.core.digest import digest
from gigachad.core.errors import GigachadError
from gigachad.core.files import write_text
from gigachad.core.organ import Organ
from gigachad.core.settings import Suite
from gigachad.tools.history.output import note
from gigachad.tools.surgery.staging import check_target, staged
from gigachad.tools.training.fitting import Settings, fit
from gigachad.tools.training.learner import Learner
from gigachad.tools.training.lessons import Lessons
from gigachad.tools.training.pupil import Pupil
from gigachad.tools.training.rows import Split, split_rows
from gigachad.tools.training.sources import gather

RECORD = "training.json"


def train(
    pupil: Pupil,
    out: Path,
    places: Sequence[Path],
    like: Suite,
    settings: Settings,
    *,
    start: Path | None = None,
    drop_overlap: bool = False,
) -> None:
    """Work is kept beside `out` until the adapter is written, for the same command to go on."""
    if missing := [name for name in ("torch", "transformers", "peft") if not find_spec(name)]:
        raise GigachadError(f"training needs {missing[0]}: pip install 'pytest-gigachad[train]'")
    base = checkpoint.locate(pupil.model.resolve(pupil.model.target), examine=loading.read_config)
    check_target(out, base)
    if (base / checkpoint.ADAPTER_FILES[0]).exists():
        raise GigachadError(f"{base} holds an adapter already; move its two files out")
    work = out.resolve().with_name(f".{out.resolve().name}.training")
    with closing(ClaimedFolder(work, [], "OUT")):
        try:
            lessons = gather(pupil.config, pupil.overrides, pupil.organ, places, like, work)
            lessons.sift(drop_overlap=drop_overlap)
            _train(pupil, base, lessons, settings, start, work, out)
        finally:
            if out.exists() or all(path.name.startswith(".") for path in work.iterdir()):
                shutil.rmtree(work, ignore_errors=True)


def _train(
    pupil: Pupil,
    base: Path,
    lessons: Lessons,
    settings: Settings,
    start: Path | None,
    work: Path,
    out: Path,
) -> None:
    text_model = loading.read_config(base).get_text_config()
    context = getattr(text_model, "max_position_embeddings", 2**31)
    rows = split_rows(lessons, ChatTokenizer(base), context, settings.seed, lessons.left_out)
    _account(rows, lessons.left_out, pupil.organ)
    record: dict[str, Any] = {
        "format": 1,
        "organ": pupil.organ.name,
        "base": {"model": pupil.model.target, "revision": hub.revision_of(base)}
        | checkpoint.fingerprint(base),
        "started_from": start and checkpoint.adapter_digest(start),
        "sources": _sources(lessons, pupil.config.root),
        "rows": {"learnt": len(rows.learnt), "held_back": len(rows.held_back)},
        "left_out": dict(lessons.left_out.most_common()),
        "tokens": digest(rows),
        "settings": asdict(settings) | {"steps": settings.steps_for(len(rows.learnt))},
    }
    key = digest([record[name] for name in ("base", "started_from", "tokens", "settings")])
    with loading.explained(base):
        learner = Learner(base, settings.rank, settings.seed)
        if start:
            learner.restore(_adapter_like(learner.adapter(), start))
        fitted = fit(learner, rows, settings, work / f"{key}.pt")
    record |= {
        "held_back_loss": {step: round(loss, 4) for step, loss in fitted.losses.items()},
        "kept_step": fitted.best_step,
        "arithmetic": f"{learner.dtype} on {learner.model.device.type}".removeprefix("torch."),
        "libraries": {name: version(name) for name in ("torch", "transformers", "peft")},
    }
    with staged(out, sum(tensor.nbytes for tensor in fitted.best.values())) as draft:
        learner.save(fitted.best, draft, pupil.model.target)
        write_text(draft / RECORD, json.dumps(record, indent=1) + "\n")
    before, after = fitted.losses[0], fitted.losses[fitted.best_step]
    note(f"Wrote {out} from step {fitted.best_step}: held-back loss {before:.3f} -> {after:.3f}.")


def _account(rows: Split, left_out: Counter[str], organ: Organ) -> None:
    for cause, number in left_out.most_common():
        note(f"Left out {number:,}: {cause}.")
    if not rows.learnt:
        raise GigachadError(
            f"fewer than 2 tasks can teach {organ.name}; give --data a trace or a file of tasks"
            " with `expected`, or declare that file as a suite with scored = false"
        )
    note(f"Training on {len(rows.learnt):,} rows, with {len(rows.held_back):,} more held back.")


def _sources(lessons: Lessons, root: Path) -> list[dict[str, Any]]:
    """Outside the project a path would tell of the machine, so only the file's name is kept."""
    counts = Counter(lesson.source.resolve() for lesson in lessons)
    return [
        {
            "file": Path(os.path.relpath(path, root.resolve())).as_posix()
            if path.is_relative_to(root.resolve())
            else path.name,
            "digest": checkpoint.file_digest(path) if path.is_file() else None,
            "rows": count,
        }
        for path, count in counts.items()
    ]


def _adapter_like(fresh: dict[str, Any], folder: Path) -> dict[str, Any]:
    scales = set(read_adapter(folder).values())
    found: dict[str, Any] = import_module("safetensors.torch").load_file(
        folder / checkpoint.ADAPTER_FILES[1]
    )
    shapes = [{name: tensor.shape for name, tensor in each.items()} for each in (fresh, found)]
    if shapes[0] != shapes[1] or scales != {2.0}:
        raise GigachadError(
            f"{folder} was not trained by `gigachad train` on this model and --rank"
        )
    return found
