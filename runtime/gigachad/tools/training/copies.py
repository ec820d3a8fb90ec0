"""Finding copies and near copies of tasks in other text, in time linear in that text.

Similarity is the share of a task's words and word pairs that one short stretch of text holds.
Each is weighted by its rarity among the tasks, so a template that they share counts for little.
"""

import math
import re
import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count, pairwise, repeat

NEAR = 0.6
MIN_WORDS = 6
"""A shorter task turns up in text by chance, so it must be a whole line or value, word for word."""
_OPENING_WORDS = 8
_OPENING_NEAR = 0.9
_STRETCH = 1.5
_RARE = 8
"""A word pair that more tasks than this share is no reason to look at each of them."""

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_INVISIBLE = re.compile("[\xad\u200b-\u200d\u2060\ufeff]")
_TURN = re.compile(r"<\|im_start\|>\w*|<[^<>\s]{1,30}>|\[/?inst\]|\n\n")
_QUOTED_VALUE = re.compile(r"""(?::|^|,)\s?(["'])(.{1,200}?)\1(?=[,}]|$)""", re.MULTILINE)
_LAYOUT = re.compile(r"""[\s.,!?'"‘’“”`\\]+""")

Pair = tuple[int, int]
Feature = int | Pair


@dataclass(frozen=True, slots=True)
class Copy:
    task: str
    similarity: float
    part: int
    """Which of the searched texts it starts in."""


@dataclass(frozen=True, slots=True)
class _Probe:
    task: str
    length: int
    weights: dict[Feature, float]
    """They add up to 1."""
    clues_needed: int
    floor: float


class CopyFinder:
    def __init__(self, tasks: Iterable[str]) -> None:
        self._numbers: dict[str, int] = {}
        self._short: dict[str, list[str]] = defaultdict(list)
        self._probes: list[_Probe] = []
        self._clues: dict[Pair, list[int]] = {}
        words = {task: self._learn(task) for task in tasks}
        # Tasks that differ only in punctuation must not make each other's words look common.
        distinct = set(words.values())
        spread = Counter(feature for one in distinct for feature in set(_features(one)))
        openings = {task: self._learn(task.strip().partition("\n")[0]) for task in words}
        shared = Counter(openings.values())
        for task, whole in words.items():
            if len(whole) < MIN_WORDS:
                self._short[_bare(_plain(task))].append(task)
                continue
            self._add(task, whole, spread, len(distinct), NEAR)
            # A benchmark's question is often copied without the instructions added below it.
            opening = openings[task]
            if _OPENING_WORDS <= len(opening) < len(whole) and shared[opening] == 1:
                self._add(task, opening, spread, len(distinct), _OPENING_NEAR)

    def _learn(self, text: str) -> tuple[int, ...]:
        numbers = self._numbers
        return tuple(numbers.setdefault(word, len(numbers)) for word in _WORD.findall(_plain(text)))

    def _add(
        self, task: str, words: Sequence[int], spread: Counter[Feature], tasks: int, floor: float
    ) -> None:
        weights = {one: math.log((tasks + 1) / spread[one]) for one in _features(words)}
        total = sum(weights.values())
        pairs = set(pairwise(words))
        rare = max(_RARE, min(spread[pair] for pair in pairs))
        clues = [pair for pair in pairs if spread[pair] <= rare]
        for pair in clues:
            self._clues.setdefault(pair, []).append(len(self._probes))
        shares = {feature: weight / total for feature, weight in weights.items()}
        self._probes.append(_Probe(task, len(words), shares, math.ceil(len(clues) / 4), floor))

    def find(self, texts: Iterable[str]) -> list[Copy]:
        """The best copy of each task in the texts. One may run on from a text into the next."""
        words: list[int] = []
        starts = []
        best: dict[str, Copy] = {}
        for part, text in enumerate(map(_plain, texts)):
            starts.append(len(words))
            words.extend(map(self._numbers.get, _WORD.findall(text), repeat(-1)))
            for piece in _pieces(text) if self._short else ():
                for task in self._short.get(_bare(piece), ()):
                    best.setdefault(task, Copy(task, 1.0, part))
        for probe, start, end in self._suspects(words):
            similarity, offset = _best_stretch(probe, words[start:end])
            earlier = best.get(probe.task)
            if similarity >= probe.floor and (earlier is None or similarity > earlier.similarity):
                part = bisect_right(starts, start + offset) - 1
                best[probe.task] = Copy(probe.task, similarity, part)
        return list(best.values())

    def _suspects(self, words: list[int]) -> Iterator[tuple[_Probe, int, int]]:
        """Spans, three times a task's length, that hold enough of its rare word pairs."""
        places: dict[int, list[int]] = defaultdict(list)
        for place in compress(count(), map(self._clues.__contains__, pairwise(words))):
            for number in self._clues[words[place], words[place + 1]]:
                places[number].append(place)
        for number, found in places.items():
            probe = self._probes[number]
            if len(found) < probe.clues_needed:
                continue
            blocks: dict[int, set[Pair]] = defaultdict(set)
            for place in found:
                blocks[place // probe.length].add((words[place], words[place + 1]))
            for block, pairs in blocks.items():
                around = pairs.union(blocks.get(block - 1, ()), blocks.get(block + 1, ()))
                if len(around) >= probe.clues_needed:
                    yield probe, max(block - 1, 0) * probe.length, (block + 2) * probe.length + 1


def _features(words: Sequence[int]) -> list[Feature]:
    return [*words, *pairwise(words)]


def _best_stretch(probe: _Probe, words: list[int]) -> tuple[float, int]:
    """The highest similarity of a sliding window, and about where that copy starts."""
    width = math.ceil(probe.length * _STRETCH)
    last_seen: dict[Feature, int] = {}
    score, best, best_end = 0.0, 0.0, 0
    for end, word in enumerate(words):
        if (old := end - width) >= 0:
            for feature in (words[old], (words[old - 1], words[old])):
                if last_seen.get(feature) == old:
                    score -= probe.weights[feature]
                    del last_seen[feature]
        for feature in (word, (words[end - 1], word)) if end else (word,):
            if feature in probe.weights:
                score += 0 if feature in last_seen else probe.weights[feature]
                last_seen[feature] = end
        if round(score, 9) > best:
            best, best_end = round(score, 9), end
    return best, max(best_end + 1 - probe.length, 0)


def _plain(text: str) -> str:
    """Also undoes escapes, for messages that were stored as JSON inside a cell."""
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else "\n", text)
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold()


def _pieces(text: str) -> set[str]:
    """Where a short task could stand alone: a turn, a line or a value, maybe after a label."""
    pieces = {text, *_TURN.split(text), *_TURN.sub("\n", text).splitlines()}
    pieces.update(value for _, value in _QUOTED_VALUE.findall(text))
    return pieces | {piece.partition(":")[2] for piece in pieces if ":" in piece}


def _bare(text: str) -> str:
    return _LAYOUT.sub("", text) or text
