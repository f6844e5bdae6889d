"""Progress bars, on standard error, for runs long enough to need one."""

from typing import Any


def progress_bar(description: str, total: float | None, unit: str) -> Any:
    """A tqdm bar that appears after two seconds, and only on a terminal."""
    from tqdm import tqdm

    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        delay=2,
        leave=False,
        disable=None,
    )
