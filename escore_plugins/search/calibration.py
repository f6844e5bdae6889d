"""What a search needs beyond a scoring: pooled vectors for the prefilter, and a null model."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from escore_plugins.alignment.method import Method
from escore_plugins.alignment.scoring import Scoring, unit_rows
from escore_plugins.core.arrays import Floats
from escore_plugins.errors import InputError
from escore_plugins.files import PathLike
from escore_plugins.models import Model, fitted
from escore_plugins.models.fitted import Fitted
from escore_plugins.models.states import LAST, States

KIND = "search"

_WINDOW, _STRIDE = 100, 50
_LENGTH_EXPONENT = 0.15


def window_means(vectors: Floats) -> Floats:
    """The mean of the whole sequence and, unless it is short, of each overlapping window."""
    sums = np.concatenate(
        [np.zeros((1, vectors.shape[1])), vectors.cumsum(axis=0, dtype=np.float64)]
    )
    length = len(vectors)
    count = math.ceil((length - _WINDOW) / _STRIDE) + 1 if length > _WINDOW + _STRIDE // 2 else 0
    starts = np.linspace(0, length - _WINDOW, count).astype(int)
    return np.concatenate([sums[-1:] / length, (sums[starts + _WINDOW] - sums[starts]) / _WINDOW])


def strength(score: Floats | float, cells: Floats | float) -> Floats:
    """What hits are ranked by: a local score, allowing for the lengths."""
    values: Floats = score / np.power(cells, _LENGTH_EXPONENT)
    return values


def discounted(forwards: Floats, backwards: Floats, usual: float) -> Floats:
    """A strength, less what the reversed query gets above the `usual` for unrelated domains.

    Repeats and low complexity score as well backwards as forwards, and true relatives do not.
    """
    values: Floats = np.maximum(forwards - np.maximum(backwards - usual, 0), 0)
    return values


class Prepared(NamedTuple):
    """A sequence's unit vectors: one for each residue, and one for each window."""

    residues: Floats
    windows: Floats


@dataclass(frozen=True, eq=False)
class Calibration:
    """The readout for searching. Its rows are the scoring's vectors, then the windows'."""

    scoring: Scoring
    fit: Fitted

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(sorted({*self.scoring.layers, LAST}))

    @property
    def key(self) -> str:
        return f"{KIND} {self.fit.digest} {self.scoring.key}"

    @property
    def method(self) -> Method:
        opening, extension = self.fit.record["gap"]
        return Method.for_mode(self.scoring, "local", opening, extension, self.fit.record["shift"])

    def read(self, states: States) -> Floats:
        residues = self.scoring.read(states)
        windows = unit_rows(self.fit.affine(window_means(states[LAST])))
        return np.concatenate([residues, windows.reshape(-1, residues.shape[1])])

    def split(self, rows: Floats, length: int) -> Prepared:
        """The two parts of what `read` gave for a sequence."""
        return Prepared(rows[:length], rows[length:].reshape(-1, len(self.fit.arrays["bias"])))

    def passes(self, similarity: Floats, window_pairs: Floats) -> Floats:
        """Whether the best pair of windows is alike enough to be worth aligning."""
        threshold, slope = self.fit.record["prefilter"]
        passed: Floats = similarity > threshold + slope * np.log(window_pairs)
        return passed

    def log_p(self, strengths: Floats) -> Floats:
        """The log of the chance that a protein of another fold reaches each strength.

        It is measured as far as the calibration's pairs go, and falls exponentially beyond.
        """
        knots, logs = np.array(self.fit.record["null"])
        beyond = np.maximum(strengths - knots[-1], 0) * self.fit.record["tail_rate"]
        values: Floats = np.interp(strengths, knots, logs) - beyond
        return values


def resolve_calibration(
    path: PathLike | None, model: Model, scoring: Scoring
) -> Calibration | None:
    """The file at `path`, or else what ships for this model and scoring, if anything does."""
    if path is None:
        fit = fitted.shipped(model, KIND)
        return Calibration(scoring, fit) if fit and fit.record["scoring"] == scoring.key else None
    if not os.path.isfile(path):
        raise InputError(f"The calibration {path} is not a file.")
    fit = fitted.read_fitted(path, KIND)
    fit.check_belongs_to(model, Path(path).name)
    if fit.record["scoring"] != scoring.key:
        raise InputError(f"{path} was fitted with another scoring than {scoring.name}.")
    return Calibration(scoring, fit)
