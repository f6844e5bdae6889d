"""The files that hold what was fitted to a model: safetensors arrays, with a JSON record."""

import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from escore_plugins.core import product
from escore_plugins.core.arrays import Floats
from escore_plugins.errors import InputError
from escore_plugins.files import PathLike, whole_file
from escore_plugins.models.model import Model

FORMAT_VERSION = 1
KINDS = ("scoring", "conservation", "search")
_SHIPPED = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True, eq=False)
class Fitted:
    """Arrays, and a record of the settings, the model, the data and the command."""

    arrays: Mapping[str, Floats]
    record: Mapping[str, Any]

    @functools.cached_property
    def digest(self) -> str:
        """A hash of the arrays and of the layers that they read."""
        digest = hashlib.sha256(repr(self.record["layers"]).encode())
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].tobytes())
        return digest.hexdigest()[:16]

    @functools.cached_property
    def _panels(self) -> Floats:
        return product.pack(self.arrays["weight"])

    def affine(self, rows: Floats) -> Floats:
        """`rows @ weight.T + bias`."""
        bias = self.arrays["bias"]
        return product.multiply(rows, self._panels)[:, : len(bias)] + bias

    def save(self, path: PathLike) -> None:
        record = json.dumps({"format_version": FORMAT_VERSION, **self.record})
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        with whole_file(path) as file:
            file.write(safetensors.numpy.save(arrays, {"escore": record}))

    def check_belongs_to(self, model: Model, name: str) -> None:
        """Refuse any model but the one that this was fitted to."""
        if self.record["fingerprint"] != model.fingerprint:
            raise InputError(
                f"{name} was fitted to {self.record['model']}, and the vectors of {model.name} "
                "are not known to come from those weights; fit one with "
                f"`escore train {self.record['kind']}`."
            )


def new_record(kind: str, model: Model, **fields: Any) -> dict[str, Any]:
    """The record of something newly fitted to `model`."""
    return {"kind": kind, **model.provenance(), "fingerprint": model.fingerprint, **fields}


def read_fitted(path: PathLike, kind: str) -> Fitted:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            record = json.loads(file.metadata()["escore"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version, found = record["format_version"], record["kind"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        version, found = 0, None
    if found != kind:
        raise InputError(f"{path} is not a file from `escore train {kind}`, or it is damaged.")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; upgrade escore-plugins to read it.")
    return Fitted(arrays, record)


def shipped_path(name: str, kind: str) -> Path | None:
    """The file that ships for the known model `name`, if there is one."""
    path = _SHIPPED / f"{name}.{kind}.safetensors"
    return path if path.is_file() else None


@functools.cache
def _read_shipped(name: str, kind: str) -> Fitted | None:
    path = shipped_path(name, kind)
    return read_fitted(path, kind) if path else None


def shipped(model: Model, kind: str) -> Fitted | None:
    """What ships for the weights of `model`, if anything."""
    return _read_shipped(model.known.name, kind) if model.known else None
