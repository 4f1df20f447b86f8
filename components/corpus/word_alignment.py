"""Finds which words of a pair translate each other, from the pairs alone. Imports no TensorFlow.

It is IBM model 1 with a prior for the diagonal (Dyer et al. 2013) and for like spelling. Both directions are trained
on what they agree about (Liang et al. 2006), which keeps a rare word from being linked to all that stands near it.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

MAX_WORDS = 100  # A pair with a longer side gets no links.
_MAX_CELLS = 8_000_000  # Of the pairs that are aligned together. Each cell takes about 70 bytes.
_BLOCK_CELLS = 200_000
# How much a word prefers the same place in the other sentence, in each round. It starts low, or a verb that always
# moves would never find its translation.
_TENSIONS = (0.0, 0.0, 0.5, 1.0, 2.0, 2.5)
_UNLINKED = 0.1  # The prior that a word translates nothing.
_SMOOTHING = 0.02  # Added to the count of a word that is seen, so that one sighting proves little.
_LIKE_SPELLING = 3.0  # Two words that are spelt alike count as linked this often.
_LEAST_PROBABILITY = 0.3
_LEAST_IN_A_COMPOUND = 0.5
_SHORTEST_PART = 3  # A compound is longer than its head by so many letters for each further word.

type Floats = NDArray[np.float32]
type Ids = NDArray[np.int32]


class Link(NamedTuple):
    """The places of two words that translate each other."""

    source: int
    target: int
    probability: float


class _Side(NamedTuple):
    words: list[str]
    rows: list[list[int]]


class _Block(NamedTuple):
    """Pairs whose sides have the same lengths, so that they need no padding."""

    pairs: list[int]
    sources: Ids  # [pair, source word]
    targets: Ids  # [pair, target word]
    cells: Ids  # [pair, source word, target word]: the number of that couple of words.
    distances: Floats  # [source word, target word]: from the diagonal.


def aligned_words(sources: Sequence[Sequence[str]], targets: Sequence[Sequence[str]]) -> list[list[Link]]:
    """Returns each pair's links, in the order of its source. The words should be lemmas in lower case.

    Neighbouring words may be linked to one word of the other side, which is then a compound.
    """
    sizes = [len(one) * len(other) for one, other in zip(sources, targets, strict=True)]
    usable = [
        pair for pair, size in enumerate(sizes) if size and max(len(sources[pair]), len(targets[pair])) <= MAX_WORDS
    ]
    shares = -(-sum(sizes[pair] for pair in usable) // _MAX_CELLS)
    links: list[list[Link]] = [[] for _ in sizes]
    for share in (usable[first::shares] for first in range(shares)):
        for place, link in _links(*(_numbered([side[pair] for pair in share]) for side in (sources, targets))):
            links[share[place]].append(link)
    return links


def _links(source: _Side, target: _Side) -> Iterator[tuple[int, Link]]:
    blocks, source_of, target_of = _blocks(source, target)
    alike = _LIKE_SPELLING * _likeness(source.words, target.words, source_of, target_of)
    counts = _SMOOTHING + alike
    unlinked = [np.ones(len(side.words), np.float32) for side in (source, target)]
    for tension in _TENSIONS:
        model = _Model(counts, source_of, target_of, unlinked)
        counts, unlinked = alike.copy(), [np.zeros_like(side) for side in unlinked]
        for block in blocks:
            of_sources, of_targets = model.posteriors(block, tension)
            agreed = np.sqrt(of_sources * of_targets)
            np.add.at(counts, block.cells.ravel(), agreed.ravel())
            np.add.at(unlinked[0], block.sources.ravel(), (1 - agreed.sum(2)).clip(0).ravel())
            np.add.at(unlinked[1], block.targets.ravel(), (1 - agreed.sum(1)).clip(0).ravel())
    model = _Model(counts, source_of, target_of, unlinked)
    letters = [np.array([len(word) for word in side.words]) for side in (source, target)]
    for block in blocks:
        of_sources, of_targets = model.posteriors(block, _TENSIONS[-1])
        agreed = np.sqrt(of_sources * of_targets)
        is_best = (agreed == agreed.max(1, keepdims=True)) & (agreed == agreed.max(2, keepdims=True))
        sure = is_best & (agreed >= _LEAST_PROBABILITY)
        chosen = np.maximum.reduce(
            [
                agreed * sure,
                _parts(sure, of_sources, letters[1][block.targets]),
                _parts(sure.mT, of_targets.mT, letters[0][block.sources]).mT,
            ]
        )
        places = chosen.nonzero()
        for row, *link in zip(*(axis.tolist() for axis in places), chosen[places].tolist(), strict=True):
            yield block.pairs[row], Link(*link)


class _Model:
    """How likely each word is to give each other, in both directions."""

    def __init__(self, counts: Floats, source_of: Ids, target_of: Ids, unlinked: list[Floats]) -> None:
        self._source_given, self._target_given = (
            counts / (np.bincount(given, counts).astype(np.float32) + _SMOOTHING * 50)[given]
            for given in (target_of, source_of)
        )
        self._unlinked = [_UNLINKED * (side + _SMOOTHING) / (side + _SMOOTHING).sum() for side in unlinked]

    def posteriors(self, block: _Block, tension: float) -> tuple[Floats, Floats]:
        """Returns where each source word comes from, and where each target word does."""
        prior = np.exp(-tension * block.distances).astype(np.float32)
        of_sources = self._source_given[block.cells] * (prior / prior.sum(1, keepdims=True))
        of_targets = self._target_given[block.cells] * (prior / prior.sum(0, keepdims=True))
        of_sources /= (of_sources.sum(2) + self._unlinked[0][block.sources])[:, :, None]
        of_targets /= (of_targets.sum(1) + self._unlinked[1][block.targets])[:, None, :]
        return of_sources, of_targets


def _parts(sure: NDArray[np.bool_], origins: Floats, letters: NDArray[np.int_]) -> Floats:
    """Returns the links of words without one, whose neighbour is linked to the long word that they come from too."""
    linked = sure.copy()
    for words in (2, 3, 4):
        beside = np.zeros_like(linked)
        beside[:, 1:] |= linked[:, :-1]
        beside[:, :-1] |= linked[:, 1:]
        has_room = (letters > _SHORTEST_PART * words)[:, None, :]
        linked |= beside & has_room & (origins >= _LEAST_IN_A_COMPOUND) & ~linked.any(2, keepdims=True)
    return origins * (linked & ~sure)


def _numbered(sentences: list[Sequence[str]]) -> _Side:
    numbers: dict[str, int] = {}
    rows = [[numbers.setdefault(word, len(numbers)) for word in sentence] for sentence in sentences]
    return _Side(list(numbers), rows)


def _blocks(source: _Side, target: _Side) -> tuple[list[_Block], Ids, Ids]:
    """Returns the pairs in blocks, and the two words of each couple that some pair has."""

    def shape(pair: int) -> tuple[int, int]:
        return len(source.rows[pair]), len(target.rows[pair])

    def ids(side: _Side, pairs: Sequence[int]) -> Ids:
        return np.array([side.rows[pair] for pair in pairs], np.int32)

    groups = [
        (list(pairs), ids(source, pairs), ids(target, pairs))
        for (rows, columns), alike in itertools.groupby(sorted(range(len(source.rows)), key=shape), shape)
        for pairs in itertools.batched(alike, _BLOCK_CELLS // (rows * columns))
    ]
    width = np.int64(len(target.words))
    keys = [(sources[:, :, None] * width + targets[:, None, :]).ravel() for _, sources, targets in groups]
    couples, numbers = np.unique(np.concatenate(keys), return_inverse=True)
    cut = np.split(numbers.astype(np.int32), np.cumsum([len(some) for some in keys[:-1]], dtype=int))
    blocks = []
    for (pairs, sources, targets), cells in zip(groups, cut, strict=True):
        down, across = (
            (np.arange(side.shape[1], dtype=np.float32) + 0.5) / side.shape[1] for side in (sources, targets)
        )
        distances = np.abs(down[:, None] - across)
        blocks.append(_Block(pairs, sources, targets, cells.reshape(len(pairs), *distances.shape), distances))
    return blocks, (couples // width).astype(np.int32), (couples % width).astype(np.int32)


def _likeness(source_words: list[str], target_words: list[str], source_of: Ids, target_of: Ids) -> Floats:
    """Returns, from 0 to 1, how many of their letter triples the words of each couple share."""
    triples = _numbered(
        [sorted({f" {word} "[at : at + 3] for at in range(len(word))}) for word in (*source_words, *target_words)]
    )
    sizes = np.array([len(row) for row in triples.rows])
    columns = np.fromiter(itertools.chain.from_iterable(triples.rows), np.int32)
    table = sparse.csr_array((np.ones(len(columns), np.float32), columns, np.r_[0, sizes.cumsum()]))
    table.sort_indices()
    likeness = np.zeros(len(source_of), np.float32)
    for first in range(0, len(source_of), _BLOCK_CELLS):
        some = slice(first, first + _BLOCK_CELLS)
        one, other = source_of[some], target_of[some] + len(source_words)
        likeness[some] = 2 * (table[one] * table[other]).sum(1) / (sizes[one] + sizes[other]).clip(1)
    return np.where(likeness >= 0.3, likeness**2, 0)
