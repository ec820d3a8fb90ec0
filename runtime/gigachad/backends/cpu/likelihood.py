"""Likelihoods in one pass: a question and all its choices are one row, laid out as a tree.

The layout depends on the question alone, so a likelihood does not depend on the batch.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from threading import Event

import numpy as np

from gigachad.backends.cpu.attention import Forest
from gigachad.backends.cpu.network import CHUNK_TOKENS, LONG, Cache, Network, Prefix
from gigachad.backends.question import Question, common_length, in_batches


class _Tree:
    """Tokens in depth-first order. Choices that start alike share those tokens too."""

    def __init__(self, question: Question) -> None:
        self.tokens = list(question.stem)
        self.depths = list(range(len(self.tokens)))
        self.ends: dict[int, int] = {}
        """By node, where its descendants end, if that is before the last."""
        self.targets: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """By node, each choice that goes on from there, and its next token."""
        path: list[int] = []
        for branch in sorted(question.branches):
            kept = common_length(branch, (self.tokens[node] for node in path))
            self.ends |= dict.fromkeys(path[kept:], len(self.tokens))
            path[kept:] = range(len(self.tokens), len(self.tokens) + len(branch) - kept)
            self.tokens += branch[kept:]
            self.depths += range(len(question.stem) + kept, len(question.stem) + len(branch))
            for choice in question.branches[branch]:
                for node, token in zip(path, question.choices[choice], strict=False):
                    self.targets[node].append((choice, token))


def weigh(
    network: Network, prefix: Prefix, questions: list[Question], cancel: Event
) -> Iterator[Question]:
    trees = {question: _Tree(question) for question in questions}

    def fits(batch: list[Question]) -> bool:
        return len(batch) * len(trees[batch[0]].tokens) <= CHUNK_TOKENS

    # Longest first: rows of like length share a batch, since all are padded to the longest.
    for batch in in_batches(sorted(trees, key=lambda one: -len(trees[one].tokens)), fits):
        started = time.perf_counter()
        for row, choice, likelihood in _read(
            network, prefix, [trees[one] for one in batch], cancel
        ):
            batch[row].totals[choice] += likelihood
        if cancel.is_set():
            return
        for question in batch:
            question.seconds = (time.perf_counter() - started) / len(batch)
        yield from batch


def _read(
    network: Network, prefix: Prefix, trees: list[_Tree], cancel: Event
) -> Iterator[tuple[int, int, float]]:
    """The row, the choice and the log-likelihood of each token of each choice."""
    size = len(trees[0].tokens)
    tokens, depths = np.zeros((2, len(trees), size), np.int64)
    ends = np.full_like(tokens, size)
    for row, tree in enumerate(trees):
        tokens[row, : len(tree.tokens)], depths[row, : len(tree.depths)] = tree.tokens, tree.depths
        ends[row, list(tree.ends)] = list(tree.ends.values())
    cache = Cache(network.shape, len(trees))
    for start in range(0, size, CHUNK_TOKENS):
        if cancel.is_set():
            return
        chunk = tokens[:, start : start + CHUNK_TOKENS]
        width = chunk.shape[1]
        nodes = [
            (row, node)
            for row, tree in enumerate(trees)
            for node in sorted(tree.targets)
            if start <= node < start + width
        ]
        cache.fit(len(trees), start + width)
        logits = network.forward(
            chunk,
            [start] * len(trees),
            cache,
            prefix,
            [row * width + node - start for row, node in nodes] or [0],
            alone=start >= LONG,
            forest=Forest(depths, ends),
        )
        for (row, node), scores in zip(nodes, logits, strict=False):
            scores -= scores.max()
            total = float(np.log(np.exp(scores).sum()))
            for choice, token in trees[row].targets[node]:
                yield row, choice, float(scores[token]) - total
