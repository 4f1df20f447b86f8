"""Writes transloom's logits, on the back end that KERAS_BACKEND names: python our_side.py MODEL BATCH OUT"""

import sys
from pathlib import Path

import numpy as np

from model.bundle import ModelBundle
from model.tokens import PAD
from model.transformer import Transformer
from model.weights import assign_weights

if __name__ == "__main__":
    bundle, batch = ModelBundle.read(Path(sys.argv[1])), np.load(sys.argv[2])
    assign_weights(model := Transformer(bundle.architecture, bundle.tokenizer.size), bundle.weights)
    np.save(sys.argv[3], np.asarray(model(batch["source"], batch["prefix"]))[batch["labels"] != PAD])
