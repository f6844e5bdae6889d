"""Recognising a checkpoint, and choosing the back end that runs it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from escore_plugins.errors import ModelError
from escore_plugins.models import checkpoint, fair_esm_backend, hub, registry, transformers_backend
from escore_plugins.models.encoder import Encoder
from escore_plugins.models.esm2 import Esm2

_ESM2_SETTINGS = {
    "position_embedding_type": "rotary",
    "vocab_size": 33,
    "token_dropout": True,
    "layer_norm_eps": 1e-5,
}


@dataclass(frozen=True)
class Checkpoint:
    """What is known of a checkpoint before its network is built."""

    fingerprint: str
    window: int
    #: Whether our own forward pass runs it.
    is_esm2: bool
    #: Takes the precision and the device.
    load: Callable[[str, torch.device], Encoder]


def open_checkpoint(location: Path, row: registry.KnownModel | None) -> Checkpoint:
    if location.is_file():
        if location.suffix != ".pt":
            raise ModelError(
                f"{location} is a file; give the model's folder, or a fair-esm .pt checkpoint."
            )
        fingerprint = checkpoint.fingerprint(fair_esm_backend.read(location)["model"])
        return Checkpoint(
            fingerprint,
            registry.ESM.window,
            False,
            functools.partial(fair_esm_backend.load, location),
        )

    config = checkpoint.read_config(location)
    family = row.family if row else transformers_backend.architecture_of(config, str(location))
    tensors = checkpoint.read_tensors(location)
    if (
        family == registry.ESM
        and all(config.get(key) == value for key, value in _ESM2_SETTINGS.items())
        and not config.get("emb_layer_norm_before")
    ):
        return Checkpoint(
            checkpoint.fingerprint(tensors),
            family.window,
            True,
            lambda *settings: Esm2(checkpoint.read_tensors(location), config, *settings),
        )

    # Here the same weights can give other vectors under other settings or another vocabulary.
    fingerprint = checkpoint.fingerprint(tensors, hub.description_files(location))
    is_rotary = config.get("position_embedding_type") == "rotary"
    window = family.window
    if not is_rotary and (positions := config.get("max_position_embeddings") or 0) > 0:
        # ESM-1b's positions start after its padding token's number.
        window = min(
            window, positions - len(family.before + family.after) - 2 * (family == registry.ESM)
        )
    return Checkpoint(
        fingerprint,
        window,
        False,
        functools.partial(transformers_backend.load, location, config, family),
    )
