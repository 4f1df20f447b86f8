"""The type of a tensor of whichever back end is in use."""

from typing import Any

type Tensor = Any
