"""Calibrating a search on domains whose SCOP classes are known."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from escore_plugins.alignment.many import score_table
from escore_plugins.alignment.method import Method
from escore_plugins.alignment.scoring import Scoring, unit_rows
from escore_plugins.core.arrays import Floats, Integers, round_up
from escore_plugins.core.threads import parallel_map
from escore_plugins.errors import InputError
from escore_plugins.evaluation.search import scop_labels
from escore_plugins.models import Model
from escore_plugins.models.fitted import Fitted, new_record
from escore_plugins.models.states import LAST, Layers
from escore_plugins.residues import Residues
from escore_plugins.search.calibration import KIND, Prepared, discounted, strength, window_means
from escore_plugins.search.scan import best_window_similarity

_POOLED_DIMENSIONS = 384
_PASSING_SHARE = 0.03
_FEWEST_IN_TAIL = 20
_USUAL_QUANTILE = 0.97
# In spreads of the scoring's cosines between unrelated residues; found on held-out superfamilies.
_SHIFT, _OPEN, _EXTEND = -1.0, -9.0, -1.0


def _pooled_map(
    windows: Sequence[Floats], superfamilies: NDArray[Any], dimensions: int
) -> dict[str, Floats]:
    """Whitened directions in which windows vary more between superfamilies than within them."""
    rows, labels = (
        np.concatenate(windows),
        np.repeat(superfamilies, [len(each) for each in windows]),
    )
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-9
    rows = (rows - mean) / spread
    within = np.concatenate(
        [rows[labels == label] - rows[labels == label].mean(axis=0) for label in np.unique(labels)]
    )
    variances, axes = np.linalg.eigh(np.cov(within.T))
    whitening = axes / np.sqrt(variances + 0.02)
    variances, axes = np.linalg.eigh(np.cov((rows @ whitening).T))
    weight = (whitening @ axes / np.sqrt(variances + 0.05))[:, ::-1][:, :dimensions] / spread[
        :, None
    ]
    weight = np.pad(weight, ((0, 0), (0, dimensions - weight.shape[1])))
    return {"weight": weight.T.astype(np.float32), "bias": (-mean @ weight).astype(np.float32)}


def _null_model(
    method: Method, vectors: Sequence[Floats], folds: NDArray[Any], random: np.random.Generator
) -> dict[str, Any]:
    """Quantiles of the strengths between folds, and the rate at which their tail falls.

    Reversed domains are the decoys that say how much a pair scores with no true path.
    """
    first, second = np.nonzero(np.triu(folds[:, None] != folds))
    lengths = np.array([len(each) for each in vectors], float)
    cells = lengths[first] * lengths[second]
    strengths = strength(score_table(method, vectors)[first, second], cells)

    def backwards(pairs: Integers) -> Floats:
        scores = parallel_map(
            lambda k: method.score(vectors[first[k]][::-1], vectors[second[k]]), pairs
        )
        return strength(np.array(scores), cells[pairs])

    usual = round(
        float(np.quantile(backwards(random.permutation(len(cells))[:10_000]), _USUAL_QUANTILE)), 3
    )
    # A discount matters only where hits are reported.
    strongest = np.argsort(strengths)[-len(strengths) // 50 :]
    strengths[strongest] = discounted(strengths[strongest], backwards(strongest), usual)

    logs = np.linspace(0, np.log(_FEWEST_IN_TAIL / len(strengths)), 24)
    knots = np.quantile(strengths, 1 - np.exp(logs)) + 1e-6 * np.arange(len(logs))
    start = np.quantile(strengths, 1 - 3 * np.exp(logs[-1]))
    return {
        "usual_reversed": usual,
        "null": [knots.round(6).tolist(), logs.round(4).tolist()],
        "tail_rate": round(float(1 / np.mean(strengths[strengths > start] - start)), 4),
    }


def train_search(
    model: Model,
    scoring: Scoring,
    domains: Sequence[Residues],
    more: Sequence[Residues],
    *,
    sample: int,
    seed: int,
    **record: Any,
) -> Fitted:
    """Fit the pooled map on some superfamilies, its threshold on the rest, and the null on all.

    `more` domains serve only the pooled map, so they need not be a fair sample.
    """
    random = np.random.default_rng(seed)
    domains = [domains[i] for i in random.permutation(len(domains))[:sample]]
    folds, superfamilies, _ = scop_labels(domains)
    held_out = np.isin(superfamilies, random.permutation(np.unique(superfamilies))[::4])
    if len(set(folds[held_out])) < 4:
        raise InputError("A calibration needs domains of many folds; a thousand or more do well.")
    distinct = list({each.letters: each for each in (*domains, *more)}.values())
    stream = model.stream(distinct, Layers(), sum(map(len, distinct)))
    windows = {
        each.letters: window_means(states) for each, states in zip(distinct, stream, strict=True)
    }
    vectors = model.read(domains, scoring)

    labels = scop_labels(distinct)[1]
    training = np.flatnonzero(~np.isin(labels, superfamilies[held_out]))
    dimensions = round_up(_POOLED_DIMENSIONS, vectors[0].shape[1])
    pooled = Fitted(
        _pooled_map([windows[distinct[i].letters] for i in training], labels[training], dimensions),
        {},
    )
    prepared = [
        Prepared(vectors[i], unit_rows(pooled.affine(windows[domains[i].letters])))
        for i in np.flatnonzero(held_out)
    ]
    unrelated = folds[held_out, None] != folds[held_out]
    similarity, pairs = (each[unrelated] for each in best_window_similarity(prepared, prepared))
    slope = float(np.polyfit(np.log(pairs), similarity, 1)[0]) if np.ptp(pairs) else 0.0
    threshold = float(np.quantile(similarity - slope * np.log(pairs), 1 - _PASSING_SHARE))

    middles = np.array([each[len(each) // 2] for each in vectors])
    cosines = (middles @ middles.T)[folds[:, None] != folds]
    spread = float(cosines.std())
    gap = [round(_OPEN * spread, 3), round(_EXTEND * spread, 3)]
    shift = round(_SHIFT * spread - float(cosines.mean()), 3)
    null = _null_model(
        Method.for_mode(scoring, "local", gap[0], gap[1], shift), vectors, folds, random
    )
    prefilter = [round(threshold, 4), round(slope, 4)]
    fields = {
        "layers": [LAST],
        "scoring": scoring.key,
        "gap": gap,
        "shift": shift,
        "prefilter": prefilter,
    }
    return Fitted(pooled.arrays, new_record(KIND, model, **fields, **null, **record))
