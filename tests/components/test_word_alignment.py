"""The word aligner, on corpora whose links are known."""

import random

from components.corpus import word_alignment
from components.corpus.word_alignment import MAX_WORDS, aligned_words


def made_up(count):
    """Each word has one translation that is spelt otherwise, and the last two words change places."""
    rng = random.Random(0)
    numbers = [rng.sample(range(60), rng.randint(3, 9)) for _ in range(count)]
    sources = [[chr(0x430 + n % 30) * (1 + n // 30) for n in row] for row in numbers]
    return sources, [[chr(0x4E00 + n) for n in (*row[:-2], row[-1], row[-2])] for row in numbers]


def places(links):
    return [(link.source, link.target) for link in links]


def test_it_finds_the_links_however_the_pairs_are_shared_out(monkeypatch):
    sources, targets = made_up(600)
    wanted = [
        [*((n, n) for n in range(size - 2)), (size - 2, size - 1), (size - 1, size - 2)] for size in map(len, sources)
    ]

    found = aligned_words(sources, targets)

    assert list(map(places, found)) == wanted
    assert found == aligned_words(sources, targets)
    monkeypatch.setattr(word_alignment, "_MAX_CELLS", 15_000)
    assert list(map(places, aligned_words(sources, targets))) == wanted


def test_words_that_are_seen_once_go_by_their_spelling_and_a_compound_takes_two():
    sources, targets = made_up(200)
    sources += [["import", "document"], *([*row, "child", "page"] for row in sources[:8])]
    targets += [["dokument", "importieren"], *([*row, "unterseite"] for row in targets[:8])]

    found = aligned_words(sources, targets)

    assert places(found[200]) == [(0, 1), (1, 0)]
    assert [sources[-1][link.source] for link in found[-1] if targets[-1][link.target] == "unterseite"] == [
        "child",
        "page",
    ]


def test_an_empty_or_overlong_pair_has_no_links():
    assert aligned_words([], []) == []
    assert list(map(places, aligned_words([[], ["a"] * (MAX_WORDS + 1), ["a"]], [["a"]] * 3))) == [[], [], [(0, 0)]]
