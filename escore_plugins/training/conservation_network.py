"""Fitting a head that has a hidden layer."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from escore_plugins.training.common import PRODUCT_TYPE, Features, Labelled, descend, dropout

_UNITS = 128
_DROPOUT = 0.4
_RATE, _DECAY = 2e-3, 0.5
_RESIDUES_A_STEP = 384
_SITES_A_STEP, _RIVALS = 16, 7
_PROFILE_WEIGHT, _SITE_WEIGHT = 1.5, 0.22


def _standardised(
    features: Features, examples: Sequence[Labelled]
) -> tuple[np.ndarray, Tensor, float, float]:
    rows, labels = features.labelled_rows(examples)
    rows, labels = rows[~np.isnan(labels)], labels[~np.isnan(labels)]
    mean, spread = float(labels.mean()), float(labels.std()) or 1.0
    return rows, torch.from_numpy((labels - mean) / spread).float(), mean, spread


def fit_network(
    features: Features,
    examples: Sequence[Labelled],
    profiles: Sequence[Labelled],
    sites: Sequence[Labelled],
    steps: int,
    random: np.random.Generator,
) -> tuple[Tensor, Tensor, Tensor]:
    """The weight, bias and output of `Head`, for standardised features.

    Profiles train the same hidden units through an output of their own, since their scale
    differs. Sites are asked to outrank the other residues of their protein.
    """
    weight = (
        torch.from_numpy(random.normal(0, 0.3 / features.width**0.5, (features.width, _UNITS)))
        .float()
        .requires_grad_()
    )
    bias = torch.zeros(_UNITS, requires_grad=True)
    # The first units are linear. Column 1 is what the profiles' output adds to column 0.
    output, offsets = torch.zeros(_UNITS, 2, requires_grad=True), torch.zeros(2, requires_grad=True)
    linear = _UNITS // 8
    drop = dropout(_DROPOUT, features.width, random)

    def predict(rows: np.ndarray) -> Tensor:
        units = (drop(features.table[rows.ravel()]) @ weight.to(PRODUCT_TYPE)).float() + bias
        outputs = (
            torch.cat([units[:, :linear], functional.gelu(units[:, linear:])], dim=1) @ output
            + offsets
        )
        return outputs.cumsum(1).view(*rows.shape, 2)

    rows, labels, mean, spread = _standardised(features, examples)
    tasks = [(rows, labels, 1.0)] + (
        [(*_standardised(features, profiles)[:2], _PROFILE_WEIGHT)] if profiles else []
    )
    spans = [(features.rows(each.sequence), np.flatnonzero(each.labels == 1)) for each in sites]
    known = np.array(
        [(span.start + site, span.start, span.stop) for span, found in spans for site in found]
    )

    def losses() -> Iterator[Tensor]:
        while True:
            terms = []
            for column, (task_rows, targets, importance) in enumerate(tasks):
                chosen = random.integers(len(task_rows), size=_RESIDUES_A_STEP)
                terms.append(
                    importance
                    * functional.mse_loss(predict(task_rows[chosen])[:, column], targets[chosen])
                )
            if len(known):
                site, start, stop = random.choice(known, _SITES_A_STEP).T[:, :, None]
                scores = predict(
                    np.hstack([site, random.integers(start, stop, (_SITES_A_STEP, _RIVALS))])
                )[..., 0]
                terms.append(
                    _SITE_WEIGHT * functional.softplus(2 * (scores[:, 1:] - scores[:, :1])).mean()
                )
            yield torch.stack(terms).sum()

    descend([weight, bias, output, offsets], losses(), steps, _RATE, _DECAY)
    with torch.no_grad():
        scaled = output[:, 0] * spread
        return (
            torch.cat([weight[:, :linear] @ scaled[:linear, None], weight[:, linear:]], dim=1),
            torch.cat(
                [
                    (bias[:linear] @ scaled[:linear] + offsets[0] * spread + mean)[None],
                    bias[linear:],
                ]
            ),
            scaled[linear:],
        )
