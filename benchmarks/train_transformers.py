"""A worker of train.py, in transformers' environment: its model on PyTorch, with the settings that make it fastest.

As in transloom, the embeddings and the output layer are frozen and there is no dropout. Pairs of one length are batched
together, so there is next to no padding. It takes bfloat16, as `bf16=True` would give it, if that is the faster.
"""

import json
import random
import sys
import time
from pathlib import Path

import torch
import transformers
from train_rounds import serve_rounds

IGNORED = -100


def batches(pairs: list[tuple[list[int], list[int]]], tokens: int) -> list[list]:
    groups, count = [[]], 0
    for pair in sorted(pairs, key=lambda pair: (len(pair[1]), len(pair[0]))):
        if count >= tokens:
            groups, count = [*groups, []], 0
        groups[-1].append(pair)
        count += len(pair[1])
    return random.Random(0).sample(groups, len(groups))


def main(task: dict) -> None:
    recipe = task["recipe"]
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        task["checkpoint"], dropout_rate=recipe["dropout"]
    ).train()
    for table in (model.get_input_embeddings(), model.get_output_embeddings()):
        table.requires_grad_(False)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.Adam(weights, recipe["learning_rate"], fused=True)
    torch.set_flush_denormal(True)
    waiting = iter(batches(json.loads(Path(task["tokens"]).with_suffix(".json").read_text()), recipe["batch_tokens"]))

    def train(updates: int, is_mixed: bool) -> tuple[int, int]:
        counts = [0, 0]
        for _ in range(updates):
            sides = list(zip(*next(waiting), strict=True))
            source, labels = (
                torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, side)), True, padding)
                for side, padding in zip(sides, (model.config.pad_token_id, IGNORED), strict=True)
            )
            with torch.autocast("cpu", torch.bfloat16, enabled=is_mixed):
                loss = model(source, source != model.config.pad_token_id, labels=labels, use_cache=False).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, recipe["clip_norm"])
            optimizer.step()
            optimizer.zero_grad()
            counts = [count + sum(map(len, side)) for count, side in zip(counts, sides, strict=True)]
        return counts[0], counts[1]

    def speed(is_mixed: bool) -> float:
        train(1, is_mixed)
        started = time.perf_counter()
        return train(3, is_mixed)[1] / (time.perf_counter() - started)

    precisions = [False, True] if torch.ops.mkldnn._is_mkldnn_bf16_supported() else [False]
    serve_rounds(lambda: precisions.sort(key=speed), lambda updates: train(updates, precisions[-1]))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
