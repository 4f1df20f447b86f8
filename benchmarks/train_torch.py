"""A worker of train.py: the same Transformer in PyTorch, as one would write it for speed on a GPU.

The whole model and its loss are under `torch.compile`, in bfloat16, with fused projections, attention and Adam. Its
batches hold pairs of like length, and wait on the GPU before the clock starts.
"""

import itertools
import json
import sys

import numpy as np
import pyarrow.parquet as pq
import torch
from torch import Tensor, nn
from torch.nn import functional
from train_rounds import serve_rounds

from model.data.batching import Batch, TokenPairs
from model.tokens import PAD

POOLED_BATCHES = 160  # A small corpus is repeated, so that its buckets are as tight as a large one's.
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, is_cross: bool) -> None:
        super().__init__()
        self.heads, self.depth = heads, width // heads
        self.norm, self.output = nn.LayerNorm(width), nn.Linear(width, width)
        self.from_states = nn.Linear(width, width if is_cross else 3 * width)
        self.from_source = nn.Linear(width, 2 * width) if is_cross else None

    def forward(self, states: Tensor, visible: Tensor | None, source: Tensor | None = None) -> Tensor:
        """states, source: [batch, length, width]; visible: the source's padding mask, or None for the causal one."""
        projected = [self.from_states(self.norm(states)), *([] if source is None else [self.from_source(source)])]
        parts = [part for product in projected for part in product.unflatten(2, (-1, self.heads, self.depth)).unbind(2)]
        by_head = (part.transpose(1, 2) for part in parts)
        heads = functional.scaled_dot_product_attention(*by_head, attn_mask=visible, is_causal=visible is None)
        return self.output(heads.transpose(1, 2).flatten(2))


class Transformer(nn.Module):
    def __init__(self, shape: dict, vocabulary: int, dropout: float, smoothing: float) -> None:
        super().__init__()
        self.width = width = shape["width"]
        self.smoothing = smoothing

        def layer(*are_cross: bool) -> nn.ModuleList:
            inner = shape["feed_forward"]
            feed_forward = nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, inner), nn.ReLU(), nn.Linear(inner, width)
            )
            return nn.ModuleList(
                [*(Attention(width, shape["heads"], is_cross) for is_cross in are_cross), feed_forward]
            )

        self.embedding, self.dropout = nn.Embedding(vocabulary, width), nn.Dropout(dropout)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.encoder = nn.ModuleList(layer(False) for _ in range(shape["encoder_layers"]))
        self.decoder = nn.ModuleList(layer(False, True) for _ in range(shape["decoder_layers"]))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        angles = torch.arange(1_024)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
        self.register_buffer("positions", torch.stack([angles.sin(), angles.cos()], -1).flatten(1))

    def embed(self, tokens: Tensor) -> Tensor:
        """The states stay in bfloat16, as transloom's do. Autocast alone would keep them in float32."""
        return self.dropout((self.embedding(tokens) * self.width**0.5 + self.positions[: tokens.shape[1]]).bfloat16())

    def forward(self, source: Tensor, prefix: Tensor, labels: Tensor) -> Tensor:
        visible, encoded, states = (source != PAD)[:, None, None], self.embed(source), self.embed(prefix)
        for attention, feed_forward in self.encoder:
            encoded = encoded + self.dropout(attention(encoded, visible))
            encoded = encoded + self.dropout(feed_forward(encoded))
        encoded = self.encoder_norm(encoded).bfloat16()
        for own, cross, feed_forward in self.decoder:
            states = states + self.dropout(own(states, None))
            states = states + self.dropout(cross(states, visible, encoded))
            states = states + self.dropout(feed_forward(states))
        logits = functional.linear(self.decoder_norm(states).flatten(0, 1), self.embedding.weight)
        return functional.cross_entropy(logits, labels.flatten(), ignore_index=PAD, label_smoothing=self.smoothing)


def bucketed(pairs: TokenPairs, batch_tokens: int) -> list[Batch]:
    """Returns shuffled batches of that many real target tokens.

    Pairs are grouped by their longer side, with each side's length measured against its mean in the corpus.
    """
    random, source, target = np.random.default_rng(0), pairs.source.lengths, pairs.target.lengths
    rows = random.permutation(np.tile(np.arange(len(pairs)), -(-POOLED_BATCHES * batch_tokens // target.sum())))
    rows = rows[np.argsort(np.maximum(source / source.mean(), target / target.mean())[rows], kind="stable")]
    groups = np.split(rows, np.flatnonzero(np.diff(target[rows].cumsum() // batch_tokens)) + 1)
    return [pairs.batch(groups[index]) for index in random.permutation(len(groups))[:POOLED_BATCHES]]


def main(task: dict) -> None:
    recipe = task["recipe"]
    model = Transformer(task["shape"], task["vocabulary"], recipe["dropout"], recipe["label_smoothing"]).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), 1e-4, (0.9, 0.98), 1e-9, fused=True)
    compiled = torch.compile(model)
    batches = []
    for batch in bucketed(TokenPairs.from_arrow(pq.read_table(task["tokens"])), recipe["batch_tokens"]):
        tensors = [torch.from_numpy(ids).long().to(DEVICE) for ids in batch]
        for tensor in tensors:  # One graph for all shapes. The widths stay constants.
            torch._dynamo.maybe_mark_dynamic(tensor, [0, 1])
        batches.append((tensors, np.count_nonzero(batch.source), batch.target_tokens))
    endless = itertools.cycle(batches)

    def train(updates: int) -> tuple[int, int]:
        chosen, source, target = zip(*itertools.islice(endless, updates), strict=True)
        for tensors in chosen:
            with torch.autocast(DEVICE, torch.bfloat16):
                loss = compiled(*tensors)
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), recipe["clip_norm"])
            optimizer.step()
            optimizer.zero_grad()
        print(f"loss {loss.item():.2f}", file=sys.stderr)
        return sum(source), sum(target)

    serve_rounds(lambda: train(len(batches)), train)  # Every shape once, so that no round pays for a new one.


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
