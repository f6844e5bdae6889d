"""Models that are run once for each sequence, however many calls use it."""

import abc
import threading
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from escore_plugins.core.arrays import Floats
from escore_plugins.core.threads import parallel_stream
from escore_plugins.errors import ModelError
from escore_plugins.models.cache import DiskCache, Key, MemoryCache, layer_memory, readout_memory
from escore_plugins.models.model import Model, in_groups
from escore_plugins.models.states import LAST, Readout, States
from escore_plugins.residues import Residues


class CachingModel(Model):
    """A model behind the memory caches and, if there is one, a disk cache."""

    def __init__(self, name: str, disk: DiskCache | None = None) -> None:
        super().__init__(name)
        self._disk = disk
        self._lock = threading.RLock()

    @property
    def group_residues(self) -> int:
        """How many residues to work on at a time."""
        return 16_384

    @abc.abstractmethod
    def _identity(self, sequence: Residues) -> Key:
        """Everything that the vectors of `sequence` depend on."""

    @abc.abstractmethod
    def _compute(self, sequences: Sequence[Residues], layers: Sequence[int]) -> Iterator[States]:
        """The states of each sequence's `letters`."""

    def read_letters(
        self, sequences: Iterable[Residues], readout: Readout
    ) -> Iterator[tuple[Residues, Floats]]:
        for group in in_groups(sequences, self.group_residues):
            yield from zip(group, self._read_group(group, readout), strict=True)

    def _read_group(self, group: Sequence[Residues], readout: Readout) -> list[Floats]:
        """`readout` of a few sequences' letters, running the model only on those that are new."""
        keys = [self._identity(sequence) for sequence in group]
        unique = dict(zip(keys, group, strict=True))
        found = {}
        if readout.key:
            recalled = {key: self._recall(readout_memory, (*key, readout.key)) for key in unique}
            found = {key: values for key, values in recalled.items() if values is not None}

        def finish(job: tuple[Key, States]) -> tuple[Key, Floats]:
            values = readout.read(job[1])
            if readout.key:
                self._keep(readout_memory, (*job[0], readout.key), values)
            return job[0], values

        if missing := {key: sequence for key, sequence in unique.items() if key not in found}:
            with self._lock:
                found |= parallel_stream(finish, self._states(missing, readout.layers))
        return [found[key] for key in keys]

    def _states(
        self, sequences: dict[Key, Residues], layers: Sequence[int]
    ) -> Iterator[tuple[Key, States]]:
        new = []
        for key in sequences:
            recalled = {
                layer: self._recall(layer_memory, (*key, f"layer {layer}")) for layer in layers
            }
            states = {layer: values for layer, values in recalled.items() if values is not None}
            if len(states) == len(recalled):
                yield key, states
            else:
                new.append(key)
        if not new:
            return
        new.sort(key=lambda key: len(sequences[key]))  # Back ends that pad want like with like.
        computed = self._compute(
            [sequences[key] for key in new], sorted({*layers, *self.usual_layers})
        )
        for key, states in zip(new, computed, strict=True):
            if not np.isfinite(states[LAST]).all():
                raise ModelError(
                    f"{self.name} gave values that are not finite for "
                    f"{sequences[key].id or 'a sequence'}."
                )
            for layer, values in states.items():
                self._keep(layer_memory, (*key, f"layer {layer}"), values)
            yield key, states

    def _recall(self, memory: MemoryCache, key: Key) -> Floats | None:
        values = memory.get(key)
        if values is None and self._disk and (values := self._disk.get(key)) is not None:
            memory.put(key, values)
        return values

    def _keep(self, memory: MemoryCache, key: Key, values: Floats) -> None:
        memory.put(key, values)
        if self._disk:
            self._disk.put(key, values)
