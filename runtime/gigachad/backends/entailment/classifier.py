"""An entailment model in memory."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from gigachad.backends import checkpoint, cpu
from gigachad.backends.conversions import converted
from gigachad.backends.cpu.architecture import Floats
from gigachad.backends.cpu.builder import open_session
from gigachad.backends.cpu.quantise import signed_weights_are_exact
from gigachad.backends.cpu.weights import Tensors
from gigachad.backends.entailment.graph import GRAPH_NAME, Head, Shape, position_feeds, write_graph
from gigachad.backends.entailment.relation import Relation
from gigachad.core.digest import digest
from gigachad.core.errors import BackendError
from gigachad.core.files import read_text
from gigachad.core.model import Precision
from gigachad.core.progress import progress

_FORMAT = "entailment graph 1"
_EMBEDDINGS = "deberta.embeddings.word_embeddings.weight"
_BATCH_TOKENS = 256
_REMEMBERED = 100_000
_SAMPLE_PAIRS, _SAMPLE_TOKENS = 6, 40
Ids = tuple[int, ...]


class Classifier:
    """Only pairs of one length share a batch, so nothing is padded and no pair affects another."""

    def __init__(
        self, name: str, revision: str | None = None, precision: Precision = "int8"
    ) -> None:
        self._name, self._precision = name, precision
        self._folder = checkpoint.locate(name, revision)
        self._shape = Shape.read(self._folder)
        labels = {label.lower(): index for index, label in self._shape.id2label.items()}
        if set(labels) != set(Relation._fields):
            raise BackendError(f"{name}: its labels are not {', '.join(Relation._fields)}")
        self._order = [labels[label] for label in Relation._fields]
        fingerprint = checkpoint.fingerprint(self._folder)
        self._tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        # An answer that spells "[SEP]" must not end the premise.
        self._tokenizer.encode_special_tokens = True
        files = checkpoint.weight_files(self._folder)
        self._shard = checkpoint.open_shard(checkpoint.tensor_places(files)[_EMBEDDINGS])
        self._weights = Tensors(files)
        self._head = Head(self._weights)
        self._known: dict[Ids, Relation] = {}
        key = digest([_FORMAT, fingerprint, precision, signed_weights_are_exact()])
        folder = converted(key, {"model": name, "precision": precision}, self._convert)
        try:
            self._session = open_session(str(folder / GRAPH_NAME))
        except Exception as error:
            raise BackendError(
                f"cannot load {folder}: {error}; `gigachad cache clear` converts it afresh"
            ) from None

    def length(self, text: str) -> int:
        """In tokens."""
        return len(self._tokenizer.encode(_encodable(text), add_special_tokens=False))

    def relations(self, pairs: Iterable[tuple[str, str]]) -> list[Relation]:
        asked = [self._encode(*pair) for pair in pairs]
        found = {ids: known for ids in asked if (known := self._known.get(ids))}
        by_length = defaultdict(list)
        for ids in dict.fromkeys(asked):
            if ids not in found:
                by_length[len(ids)].append(ids)
        for length, group in by_length.items():
            size = max(1, _BATCH_TOKENS // length)
            for start in range(0, len(group), size):
                batch = group[start : start + size]
                found.update(zip(batch, self._run(batch), strict=True))
        if len(self._known) > _REMEMBERED:
            self.forget()
        self._known.update(found)
        return [found[ids] for ids in asked]

    def forget(self) -> None:
        self._known.clear()

    def _encode(self, premise: str, hypothesis: str) -> Ids:
        ids = self._tokenizer.encode(_encodable(premise), _encodable(hypothesis)).ids
        if len(ids) > (most := self._shape.max_position_embeddings):
            raise BackendError(
                f"{self._name} reads {most} tokens at once, and {hypothesis[:60]!r} with its"
                f" premise has {len(ids):,}"
            )
        return tuple(ids)

    def _embed(self, batch: list[Ids]) -> Floats:
        """Straight from the checkpoint, since the table is larger than all the rest."""
        table = self._shard.get_slice(_EMBEDDINGS)
        rows = [[table[token : token + 1][0] for token in ids] for ids in batch]
        return np.array(rows, np.float32)

    def _run(self, batch: list[Ids]) -> list[Relation]:
        feeds = position_feeds(self._shape, len(batch), len(batch[0]))
        feeds["hidden"] = self._embed(batch).reshape(-1, self._shape.hidden_size)
        shares = map(self._head.probabilities, self._session.run(None, feeds)[0])
        return [Relation(*(row[index] for index in self._order)) for row in shares]

    def _convert(self, folder: Path) -> None:
        def report(layer: int) -> None:
            done = f"layer {layer + 1} of {self._shape.num_hidden_layers}"
            what = f"{self._name} to {self._precision}"
            progress.show(f"converting {what}, once: {done}", always=layer == 0)

        start, separator, _ = self._encode("", "")
        text = read_text(Path(cpu.__file__).with_name("sample.txt"))
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        pieces = np.resize(ids, (_SAMPLE_PAIRS, _SAMPLE_TOKENS)).tolist()
        sample = [(start, *row, separator, *row[-12:], separator) for row in pieces]
        embedded = self._embed(sample)
        write_graph(folder, self._weights, self._shape, self._precision, embedded, report)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
