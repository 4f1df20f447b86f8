"""The default model on its first day, with the real t5-small."""

import pytest

from serving.client import alternatives, translate

pytestmark = pytest.mark.programs


def test_it_writes_the_capitals_that_its_vocabulary_lacks(first_day):
    found = translate(first_day, ["Changes have been saved.", "Opens a new window.", "The last change was made today."])

    assert [next(word for word in text.split() if word[0].lower() in "äö")[:4] for text in found] == [
        "Ände",
        "Öffn",
        "Ände",
    ]


def test_a_sentence_scores_the_same_beside_any_others(first_day):
    texts = [f"Edit weather.json {'and the notes ' * count}first." for count in range(8)]

    together = list(alternatives(first_day, texts, 0, 1))

    assert together == [next(alternatives(first_day, [text], 0, 1)) for text in texts]
