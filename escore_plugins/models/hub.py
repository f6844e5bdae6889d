"""Finding a checkpoint's files: in a folder, in the hub's cache, or by downloading them."""

import errno
import json
import logging
from collections.abc import Collection
from pathlib import Path

from escore_plugins.errors import ModelError

_FAIR_ESM_URL = "https://dl.fbaipublicfiles.com/fair-esm/models"
_CANNOT_WRITE = (errno.EACCES, errno.EROFS, errno.ENOSPC, errno.EDQUOT)
# In order of preference. A repository often holds the same weights in several forms.
_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_SMALL_FILES = (
    *("config.json", "vocab.txt", "spiece.model", "tokenizer.json", "tokenizer_config.json"),
    *("special_tokens_map.json", "added_tokens.json"),
)


def _shards(entry: Path) -> list[str]:
    if entry.suffix != ".json":
        return [entry.name]
    return sorted(
        {Path(name).name for name in json.loads(entry.read_bytes())["weight_map"].values()}
    )


def _entry(names: Collection[str]) -> str | None:
    return next((name for name in _WEIGHTS if name in names), None)


def description_files(folder: Path) -> list[Path]:
    """The files that hold the configuration and the vocabulary."""
    return [folder / name for name in _SMALL_FILES if (folder / name).is_file()]


def weight_files(folder: Path) -> list[Path]:
    """The files that hold the weights; none if the checkpoint is incomplete."""
    entry = _entry([path.name for path in folder.iterdir()])
    files = [folder / name for name in _shards(folder / entry)] if entry else []
    return files if all(path.is_file() for path in (*files, folder / "config.json")) else []


def _fair_esm_path(name: str, folder: Path | None = None) -> Path:
    import torch.hub

    return (folder or Path(torch.hub.get_dir(), "checkpoints")) / f"{name}.pt"


def cached(source: str) -> Path | None:
    """Where a hub id or a fair-esm name has been downloaded whole. The network is not used."""
    if "/" not in source:
        return path if (path := _fair_esm_path(source)).is_file() else None
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(source, "config.json")
    return (
        Path(config).parent
        if isinstance(config, str) and weight_files(Path(config).parent)
        else None
    )


def _download_fair_esm(name: str, into: Path | None) -> Path:
    import torch.hub

    path = _fair_esm_path(name, into)
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.hub.download_url_to_file(f"{_FAIR_ESM_URL}/{path.name}", str(path))
    return path


def _download_from_hub(hub_id: str, into: Path | None) -> Path:
    from huggingface_hub import hf_hub_download, list_repo_files

    def fetch(name: str) -> Path:
        return Path(hf_hub_download(hub_id, name, local_dir=into))

    names = list_repo_files(hub_id)
    if not (entry := _entry(names)) or "config.json" not in names:
        raise ModelError(
            f"{hub_id} holds no transformers checkpoint; `escore models` lists the known models."
        )
    # The weights come last, so that a folder which has them has everything.
    fetched = [fetch(name) for name in (*_SMALL_FILES, entry) if name in names]
    for name in _shards(fetched[-1]):
        if name != entry:
            fetch(name)
    return fetched[-1].parent


def download(source: str, into: Path | None = None) -> Path:
    """Fetch only the files that inference needs, into a folder or else the usual cache."""
    logging.getLogger(__name__).info("Downloading %s.", source)
    try:
        return (_download_from_hub if "/" in source else _download_fair_esm)(source, into)
    except ModelError:
        raise
    except Exception as error:  # The hub's errors and its HTTP client's share no other base.
        if isinstance(error, OSError) and error.errno in _CANNOT_WRITE:
            raise ModelError(
                f"Could not save {source} ({error.strerror}); set HF_HOME to a writable folder "
                "with room, or run "
                "`escore models --download NAME --to FOLDER` and give that folder as the model."
            ) from error
        reason = getattr(error, "strerror", None) or type(error).__name__
        raise ModelError(
            f"Could not download {source} ({reason}); check the name and the network, or run "
            "`escore models --download NAME --to FOLDER` on another machine and give that folder "
            "as the model."
        ) from error
