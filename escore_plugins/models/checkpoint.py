"""Reading a checkpoint's configuration and tensors. Nothing in it is ever run."""

import hashlib
import json
from collections.abc import Mapping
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


def read_tensors(folder: Path) -> dict[str, Tensor]:
    """The tensors, mapped from disk, under the names that they have in a bare encoder."""
    tensors: dict[str, Tensor] = {}
    for path in weight_files(folder):
        if path.suffix == ".safetensors":
            tensors |= load_file(path)
        else:
            tensors |= torch.load(path, "cpu", weights_only=True)
    return {name.removeprefix("esm."): tensor for name, tensor in tensors.items()}


def fingerprint(tensors: Mapping[str, Tensor]) -> str:
    """A hash of four rows of every tensor: quick, and changed by fine-tuning any layer."""
    digest = hashlib.sha256()
    for name in sorted(tensors):
        if not any(part in name for part in _NOT_THE_ENCODER):
            rows = torch.atleast_2d(tensors[name].detach())
            step = 1 if len(rows) < 256 else len(rows) // 4
            digest.update(rows[step // 2 :: step].float().numpy().tobytes())
    return digest.hexdigest()[:16]
