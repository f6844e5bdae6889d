"""Reading a checkpoint's configuration and tensors. Nothing in it is ever run."""

import hashlib
import json
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from escore_plugins.errors import ModelError
from escore_plugins.models.hub import weight_files

# Saving a model again may add or drop these without changing its vectors.
_NOT_THE_ENCODER = (
    "lm_head",
    "contact_head",
    "pooler",
    "classifier",
    "position_ids",
    "position_embeddings",
    "inv_freq",
)


def read_config(folder: Path) -> dict[str, Any]:
    if not weight_files(folder):
        raise ModelError(
            f"{folder} is not a model's folder: it needs config.json and all of the weights' files."
        )
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    return config


def read_pickled(path: Path) -> dict[str, Any]:
    """What torch saved, if it is only data. torch's older format cannot be mapped."""
    content: dict[str, Any] = torch.load(
        path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path)
    )
    return content


def _usual_name(name: str) -> str:
    """Some versions of transformers save a norm's weight and bias under TensorFlow's names."""
    return (
        name.removeprefix("esm.")
        .replace("Norm.gamma", "Norm.weight")
        .replace("Norm.beta", "Norm.bias")
    )


def read_tensors(folder: Path) -> dict[str, Tensor]:
    """The tensors, mapped from disk, under the names that they have in a bare encoder."""
    tensors: dict[str, Tensor] = {}
    for path in weight_files(folder):
        if path.suffix == ".safetensors":
            tensors |= load_file(path)
        else:
            tensors |= read_pickled(path)
    return {_usual_name(name): tensor for name, tensor in tensors.items()}


def fingerprint(tensors: Mapping[str, Tensor], files: Iterable[Path] = ()) -> str:
    """A hash of `files` and of four rows of every tensor: quick, yet changed by fine-tuning."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files))
    for name in sorted(tensors):
        if not any(part in name for part in _NOT_THE_ENCODER):
            rows = torch.atleast_2d(tensors[name].detach())
            step = 1 if len(rows) < 256 else len(rows) // 4
            digest.update(rows[step // 2 :: step].float().numpy().tobytes())
    return digest.hexdigest()[:16]
