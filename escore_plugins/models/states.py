"""What a model gives for one sequence, and the functions of it that the methods use."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from escore_plugins.core.arrays import Floats

#: Layers count back from the last one.
LAST = -1

#: An (L, D) array for each layer. The last layer is float32 and as the model gives it. Inner
#: layers are standardised and rounded to float16, stored or not, so storing changes no result.
States = dict[int, Floats]


class Readout(Protocol):
    """A function from one sequence's states to a row of numbers for each residue."""

    @property
    def layers(self) -> tuple[int, ...]:
        """The layers that it reads."""

    @property
    def key(self) -> str | None:
        """What its results are cached under, or None if they are not worth keeping."""

    def read(self, states: States) -> Floats:
        """An (L, k) array."""


@dataclass(frozen=True)
class Layers:
    """The readout that sets layers side by side."""

    layers: tuple[int, ...] = (LAST,)
    key: None = None

    def read(self, states: States) -> Floats:
        return np.concatenate([states[layer] for layer in self.layers], axis=1, dtype=np.float32)
