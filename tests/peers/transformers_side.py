"""Runs in transformers' own environment: python transformers_side.py CHECKPOINT PAIRS OUT [RANDOM_FORMAT]

It writes the token ids of all the pairs and the logits of the first few. With a format, it first gives the checkpoint
random weights in `pytorch_model.bin`.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers

COMPARED = 8


def write_random_weights(folder, file_format):
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(folder)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config, dtype=torch.float32)
    with torch.no_grad():
        for name, tensor in model.state_dict().items():
            if tensor.ndim == 1 or name == "final_logits_bias":  # As they are made, these are all 0 or 1.
                tensor += 0.2 * torch.randn_like(tensor)
    # The later generation is published in float16. Its sinusoids are left out, or they would be rounded too.
    weights = model.state_dict() if file_format == "sequence" else model.half().state_dict()
    if file_format == "zip":
        weights = {name: tensor for name, tensor in weights.items() if "embed_positions" not in name}
    torch.save(weights, folder / "pytorch_model.bin", _use_new_zipfile_serialization=file_format == "zip")


def main(folder, pairs, out, file_format=None):
    if file_format:
        write_random_weights(Path(folder), file_format)
    sources, targets = json.loads(Path(pairs).read_text())
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32).eval()
    encoded = tokenizer(sources, text_target=targets)
    Path(out, "ids.json").write_text(json.dumps([encoded["input_ids"], encoded["labels"]]))
    with torch.no_grad():
        rows = zip(encoded["input_ids"][:COMPARED], encoded["labels"], strict=False)
        logits = [model(torch.tensor([source]), labels=torch.tensor([labels])).logits[0] for source, labels in rows]
    np.save(Path(out, "logits.npy"), torch.cat(logits).numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
