"""Measures a served model's quality: python benchmarks/served_quality.py VERSION_FOLDER TEST [TEST_TARGET]

It prints sacreBLEU on the answers over HTTP, compares paragraphs of five sentences with single sentences, and compares
CTranslate2 with the SavedModel.
"""

import itertools
import sys
import tempfile
from pathlib import Path

import ctranslate2
import sacrebleu
import sentencepiece

from components.corpus.readers import Corpus
from components.corpus.streams import Stream
from pipeline.cli.demo import running_server
from serving.client import RemoteModel, alternatives, translate
from serving.savedmodel.to_ctranslate2 import convert
from serving.text import patterns
from serving.version import VersionFolder


def in_fives(texts: list[str]) -> list[str]:
    return [" ".join(group) for group in itertools.batched(texts, 5)]


def main(version: VersionFolder, files: list[str]) -> None:
    sources, targets = map(list, zip(*Corpus(tuple(map(Stream, files))).pairs(), strict=True))
    stopped = [row for row, source in enumerate(sources) if source.endswith((".", "。"))]
    has_span = patterns.compiled(patterns.protected()).search
    plain = [source for source in sources if not has_span(source) and not set(source[:-1]) & set(".!?。！？")]
    with running_server(str(version.path)) as url:
        model = RemoteModel(url)
        singly = list(translate(model, sources))
        together = list(translate(model, in_fives([sources[row] for row in stopped])))
        greedy = [found[0].translation for found in alternatives(model, plain, 1, 1)]

    print(f"Over HTTP: {sacrebleu.corpus_bleu(singly, [targets]).score:.2f}. Reported: {version.manifest().scores}")
    joined, references = (in_fives([side[row] for row in stopped]) for side in (singly, targets))
    for name, outputs in (("Singly and joined", joined), ("As paragraphs", together)):
        print(f"{name}: {sacrebleu.corpus_bleu(outputs, [references]).score:.2f} on {len(stopped)} sentences")

    with tempfile.TemporaryDirectory() as folder:
        convert(version, Path(folder))
        pieces = sentencepiece.SentencePieceProcessor(model_file=str(version.vocabulary))
        translator, encoded = ctranslate2.Translator(folder), pieces.encode(plain, out_type=str)
        for use_vmap in {False, version.shortlist.exists()}:
            # One at a time, since it gives each sentence the shortlists of its whole batch.
            results = translator.translate_batch(encoded, beam_size=1, max_batch_size=1, use_vmap=use_vmap)
            same = sum(
                pieces.decode(result.hypotheses[0]) == ours for result, ours in zip(results, greedy, strict=True)
            )
            print(f"CTranslate2, {use_vmap=}: the same greedy output on {same} of {len(plain)} plain sentences")


if __name__ == "__main__":
    main(VersionFolder(Path(sys.argv[1])), sys.argv[2:])
