"""A job folder: all that one training needs, and what it gives back. Imports no Keras."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from model.settings import Hardware, Recipe, Shape

DESCRIPTION = "job.json"
VOCABULARY = "sentencepiece.model"
START = "start.npz"  # Optional: all the weights, or the embeddings alone.
CHECKPOINT = "checkpoint.npz"
WEIGHTS = "weights.npz"
ACCOUNT = "training.json"  # Written last.


@dataclass(frozen=True)
class TrainingJob:
    shape: Shape
    recipe: Recipe
    train: dict[str, float]  # How often each pair of each file occurs in a pass.
    dev: list[str] = field(default_factory=list)
    bleu_tokenizer: str | None = None  # sacreBLEU's. Without one, checks go by the dev loss.
    hardware: Hardware = field(default_factory=Hardware)
    checkpoint_seconds: float = 60.0
    key: str = ""  # Comes back with the weights, and says whose they are.

    def write(self, folder: Path) -> None:
        (folder / DESCRIPTION).write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def read(cls, folder: Path) -> Self:
        fields = json.loads((folder / DESCRIPTION).read_bytes())
        sections = {"shape": Shape, "recipe": Recipe, "hardware": Hardware}
        return cls(**fields | {name: kind(**fields[name]) for name, kind in sections.items()})
