"""A user's own embedder, as a model."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from escore_plugins.errors import InputError
from escore_plugins.models.cache import Key
from escore_plugins.models.caching import CachingModel
from escore_plugins.models.states import LAST, States
from escore_plugins.models.stored import checked_vectors
from escore_plugins.residues import Residues


class Embedder(Protocol):
    """What your own model needs, to be given as `model=`."""

    def embed(self, sequences: list[str]) -> Iterable[Any]:
        """One (L, D) array for each upper-case sequence, in order."""


class PluggedModel(CachingModel):
    """An `Embedder`, behind the memory cache. Its `name` and `fingerprint` are used if it has them.

    A fingerprint is any text that changes when its vectors do. Fitted files record it.
    """

    def __init__(self, embedder: Embedder) -> None:
        super().__init__(getattr(embedder, "name", type(embedder).__name__))
        self._embedder = embedder
        self._token = secrets.token_hex(8)

    def __reduce__(self) -> tuple[Any, ...]:
        return PluggedModel, (self._embedder,)

    @property
    def fingerprint(self) -> str | None:
        return getattr(self._embedder, "fingerprint", None)

    @property
    def precision(self) -> str:
        return "as given"

    def _identity(self, sequence: Residues) -> Key:
        return self._token, str(self.fingerprint), sequence.letters

    def _compute(self, sequences: Sequence[Residues], layers: Sequence[int]) -> Iterator[States]:
        if list(layers) != [LAST]:
            raise InputError(f"{self.name} gives only its last layer.")
        arrays = list(self._embedder.embed([each.letters for each in sequences]))
        if len(arrays) != len(sequences):
            raise InputError(
                f"{self.name} gave {len(arrays)} arrays for {len(sequences)} sequences."
            )
        for sequence, array in zip(sequences, arrays, strict=True):
            what = f"{self.name}'s result for {sequence.id or sequence.letters[:20]}"
            yield {LAST: checked_vectors(array, len(sequence.letters), what)}
