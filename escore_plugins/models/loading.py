"""Recognising a checkpoint, and choosing the back end that runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from escore_plugins.errors import ModelError
from escore_plugins.models import checkpoint, registry
from escore_plugins.models.encoder import Encoder
from escore_plugins.models.esm2 import Esm2


@dataclass(frozen=True)
class Checkpoint:
    """What is known of a checkpoint before its network is built."""

    fingerprint: str
    window: int
    #: Whether our own forward pass runs it.
    is_esm2: bool
    load: Callable[[str, torch.device], Encoder]


def open_checkpoint(location: Path, row: registry.KnownModel | None) -> Checkpoint:
    config = checkpoint.read_config(location)
    if config.get("position_embedding_type") != "rotary":
        raise ModelError(f"{location} is not an ESM-2 model.")
    return Checkpoint(
        checkpoint.fingerprint(checkpoint.read_tensors(location)),
        registry.ESM.window,
        True,
        lambda precision, device: Esm2(
            checkpoint.read_tensors(location), config, precision, device
        ),
    )
