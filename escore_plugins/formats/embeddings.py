"""Files of vectors: ours, UniProt's, ProtTrans', bio_embeddings' and fair-esm's."""

import functools
import itertools
import os
import re
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xxhash

from escore_plugins import __version__
from escore_plugins.errors import InputError
from escore_plugins.files import PathLike, whole_file
from escore_plugins.formats.sequences import id_spellings
from escore_plugins.models import Model, ModelLike, load_model
from escore_plugins.models.states import LAST, Layers
from escore_plugins.models.stored import MappedVectors, StoredVectors
from escore_plugins.residues import Residues

FORMAT_VERSION = 1
# No id can be this, since ids hold no space.
_INNER_LAYERS = "inner layers"


def _key(name: str) -> str:
    """`name` with what HDF5 treats as a path percent-encoded; `urllib.parse.unquote` undoes it."""
    return re.sub(r"[%/ \0]|^\.$", lambda found: f"%{ord(found[0]):02X}", name)


def write_embeddings(
    path: PathLike,
    model: Model,
    sequences: Iterable[Residues],
    total: int | None = None,
    inner_layers: bool = True,
) -> None:
    """Write a dataset for each id, as UniProt does, and record the model and the sequences."""
    layers = model.usual_layers if inner_layers else (LAST,)
    sequences, again = itertools.tee(sequences)
    # Through a Python file, a full disk is an OSError and not a crash when HDF5 closes.
    with whole_file(path, "w+b") as raw, h5py.File(raw, "w", track_order=True) as file:
        file.attrs.update(
            model.provenance(),
            escore_format_version=FORMAT_VERSION,
            escore_version=__version__,
            fingerprint=model.fingerprint or "",
        )
        stream = model.stream(again, Layers(layers), total)
        for sequence, values in zip(sequences, stream, strict=True):
            key = _key(str(sequence.id))
            for layer, state in zip(layers, np.hsplit(values, len(layers)), strict=True):
                if layer == LAST:
                    entry = file.create_dataset(key, data=state)
                    entry.attrs.update(original_id=sequence.id, sequence=sequence.text)
                else:
                    file[f"{_INNER_LAYERS}/{layer}/{key}"] = state.astype(np.float16)


class _VectorFile(StoredVectors):
    """Stored vectors whose entries are found by the first word of their labels."""

    def __init__(
        self, path: Path, name: str, fingerprint: str | None, precision: str = "as stored"
    ) -> None:
        super().__init__(name, str(path), fingerprint, precision)
        self._path = path
        self._places: dict[str, list[str]] = {}

    def _index(self, label: str, place: str) -> None:
        for name in {label, *label.split()[:1]}:
            self._places.setdefault(name, []).append(place)

    def _place(self, sequence: Residues) -> str | None:
        spellings = id_spellings(sequence.id) if sequence.id else []
        places = next((self._places[name] for name in spellings if name in self._places), [])
        if len(places) > 1:
            raise InputError(
                f"{self._source} has {len(places)} entries that could be {sequence.id}."
            )
        return places[0] if places else None


@functools.lru_cache(maxsize=8)
def _open_hdf5(path: Path, version: tuple[int, int], process: int) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=False)
    except OSError:
        raise InputError(
            f"{path} is damaged, or is not an HDF5 or fair-esm file of vectors."
        ) from None


class _Hdf5Vectors(_VectorFile):
    def __init__(self, path: Path, name: str, fingerprint: str | None) -> None:
        super().__init__(path, name, fingerprint)
        self._version = path.stat().st_mtime_ns, path.stat().st_ino
        record = self._file.attrs
        self._is_ours = "escore_format_version" in record
        if self._is_ours:
            if record["escore_format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {record['escore_format_version']}; upgrade "
                    "escore-plugins to read it."
                )
            if fingerprint and record["fingerprint"] not in ("", fingerprint):
                raise InputError(f"{path} holds the vectors of {record['model']}, not of {name}.")
            self.name, self._precision = record["model"], record["precision"]
            self._fingerprint = record["fingerprint"] or fingerprint
        self._by_sequence: dict[int, str] = {}
        for key in self._file:
            # Other kinds of link could lead into other files.
            is_here = isinstance(self._file.get(key, getlink=True), h5py.HardLink)
            if is_here and isinstance(entry := self._file[key], h5py.Dataset):
                label = entry.attrs.get("original_id", key)
                self._index(label.decode() if isinstance(label, bytes) else str(label), key)
                if self._is_ours:
                    self._by_sequence[_checksum(entry.attrs["sequence"])] = key

    @property
    def _file(self) -> h5py.File:
        return _open_hdf5(self._path, self._version, os.getpid())

    def _find(self, sequence: Residues, layer: int) -> Any:
        place = self._place(sequence)
        if self._is_ours and not (
            place and _checksum(self._file[place].attrs["sequence"]) == _checksum(sequence.letters)
        ):
            if place and _checksum(sequence.letters) not in self._by_sequence:
                raise InputError(
                    f"{self._source} holds another sequence under the id {sequence.id}."
                )
            place = self._by_sequence.get(_checksum(sequence.letters))
        return place and self._file.get(
            place if layer == LAST else f"{_INNER_LAYERS}/{layer}/{place}"
        )


def _checksum(text: str) -> int:
    return xxhash.xxh3_128_intdigest(text.upper().replace("*", "X").encode())


class _FairEsmVectors(_VectorFile):
    """What fair-esm's `extract.py` writes: a `.pt` file for each sequence."""

    def __init__(self, path: Path, name: str, fingerprint: str | None) -> None:
        super().__init__(path, name, fingerprint)
        for file in sorted(path.rglob("*.pt")) if path.is_dir() else [path]:
            self._index(self._load(file)[0], str(file))

    @staticmethod
    def _load(path: PathLike) -> tuple[str, Any]:
        import torch

        try:
            content = torch.load(path, "cpu", weights_only=True, mmap=True)
            layers = content.get("representations") or content["mean_representations"]
            return str(content["label"]), layers[max(layers)].detach().float().numpy()
        except Exception as error:  # torch has several errors for a file that it cannot read.
            raise InputError(f"{path} is damaged, or is not from fair-esm's extract.py.") from error

    def _find(self, sequence: Residues, layer: int) -> Any:
        place = self._place(sequence)
        return self._load(place)[1] if place and layer == LAST else None


def load_embeddings(source: PathLike | Mapping[str, Any], model: ModelLike | None = None) -> Model:
    """Stored vectors, to give as `model=` anywhere.

    Parameters
    ----------
    source
        An HDF5 file from `escore embed`, UniProt, ProtTrans or bio_embeddings; a `.pt` file
        from fair-esm, or a folder of them; or a mapping from ids or sequences to (L, D) arrays.
    model
        Your word that the vectors are this model's last layer, which lets its tuned scoring be
        used. Our own files record their model.
    """
    claimed = None if model is None else load_model(model)
    name, fingerprint = (claimed.name, claimed.fingerprint) if claimed else ("unknown", None)
    if isinstance(source, Mapping):
        return MappedVectors(source, name, fingerprint)
    path = Path(source).resolve()
    if path.is_dir() or (not h5py.is_hdf5(path) and zipfile.is_zipfile(path)):
        return _FairEsmVectors(path, name, fingerprint)
    return _Hdf5Vectors(path, name, fingerprint)
