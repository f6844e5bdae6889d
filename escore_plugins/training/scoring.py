"""Making a tuned scoring from reference alignments."""

import functools
import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.optimize import minimize_scalar

from escore_plugins.alignment.method import Method
from escore_plugins.alignment.scoring import KIND, Scoring, unit_rows
from escore_plugins.core.arrays import Floats, Integers
from escore_plugins.core.gaps import Gap, Gaps
from escore_plugins.core.paths import aligned_pairs
from escore_plugins.core.threads import parallel_map
from escore_plugins.errors import InputError
from escore_plugins.evaluation.references import Reference, judge_pairs
from escore_plugins.models import Model
from escore_plugins.models.fitted import Fitted, new_record
from escore_plugins.training.common import Features
from escore_plugins.training.scoring_map import TRAINING_GAP, Example, fit_map

_PAIRS_A_FAMILY = 45
_FEWEST_CORE_PAIRS = 5
_HELD_OUT = 0.2
_FLANK = 150
# Users want a domain's bounds from local mode, so a pair in a flank counts as this many errors.
_FLANK_COST = 10
_MOST_VALIDATION_PAIRS = 1500
_OPENINGS = (-0.25, -0.35, -0.45, -0.55, -0.7, -0.85, -1.0)
_EXTENSIONS = (-0.005, -0.01, -0.02, -0.035, -0.05, -0.08)
_SHIFTS = (-0.05, -0.08, -0.11, -0.14, -0.17, -0.2, -0.25, -0.3, -0.4, -0.5)

_log = logging.getLogger(__name__)


def split_examples(
    references: Sequence[Reference], random: np.random.Generator
) -> tuple[list[Example], list[Example]]:
    """Training and validation pairs. Alignments that share a sequence stay on one side."""
    linked = DisjointSet()
    examples = []
    for reference in references:
        # The same domain is often cut a little differently in two sets, so ids link too.
        names = [
            name for each in reference.sequences for name in (each.letters, *_domain_id(each.id))
        ]
        for name in names:
            linked.add(name)
            linked.merge(names[0], name)
        part, pairs = reference.sample(_PAIRS_A_FAMILY, int(random.integers(1 << 31)))
        for i, j in pairs:
            if len(core := part.core_pairs(i, j)) >= _FEWEST_CORE_PAIRS:
                examples.append(Example(part.sequences[i], part.sequences[j], core))
    groups = [linked[each.first.letters] for each in examples]
    sizes = Counter(groups)
    if len(sizes) < 2:
        raise InputError(
            "Training needs two or more unrelated reference alignments, so that one can be held "
            "out."
        )
    names = list(sizes)
    held_out = {
        names[i] for i in random.permutation(len(names))[: max(1, round(_HELD_OUT * len(names)))]
    }
    sides: tuple[list[Example], list[Example]] = [], []
    for example, group in zip(examples, groups, strict=True):
        # A few folds hold most of the pairs.
        sides[group in held_out].append(
            example._replace(weight=sizes[group] ** -0.7, group=names.index(group))
        )
    return sides


def _domain_id(name: str | None) -> list[str]:
    """A SCOP domain's identifier, if `name` begins with one."""
    return re.findall(r"^d\d\w{3}[\w.]\w\b", name or "")


def _best_on_grid(
    value: Callable[..., float], start: Sequence[float], grids: Sequence[Sequence[float]]
) -> tuple[list[float], float]:
    """Two rounds of coordinate ascent."""
    value, best = functools.cache(value), list(start)
    for axis in [*range(len(grids))] * 2:
        best = max(
            ([*best[:axis], each, *best[axis + 1 :]] for each in grids[axis]),
            key=lambda point: value(*point),
        )
    return best, value(*best)


def _unrelated(groups: Integers, group: int, random: np.random.Generator) -> list[int]:
    """Up to four examples, each of another group than `group` and than each other."""
    others = random.permutation(np.setdiff1d(groups, [group]))[:4]
    return [int(random.choice(np.flatnonzero(groups == other))) for other in others]


class _Validation:
    """Held-out pairs, as mapped vectors."""

    def __init__(
        self,
        examples: Sequence[Example],
        vectors: Callable[[Any], Floats],
        random: np.random.Generator,
    ) -> None:
        self._pairs = [(vectors(each.first), vectors(each.second), each.core) for each in examples]
        self._weights = [each.weight for each in examples]
        groups = np.array([each.group for each in examples])
        self._flanks = [_unrelated(groups, group, random) for group in groups]

    @staticmethod
    def _method(gap: Gap, shift: float | None = None, temperature: float | None = None) -> Method:
        return Method(
            Scoring("", gap, gap, shift, temperature), Gaps.uniform(gap), local=shift is not None
        )

    @staticmethod
    def _found(method: Method, first: Floats, second: Floats) -> Integers:
        path = method.align(first, second).first
        return np.zeros((0, 2), int) if path is None else aligned_pairs(path)

    def core_sp(self, opening: float, extension: float) -> float:
        method = self._method(Gap(opening, extension))

        def recall(pair: tuple[Floats, Floats, Integers]) -> float:
            return float(
                judge_pairs(pair[2], self._found(method, *pair[:2]))[1].sum() / len(pair[2])
            )

        return float(np.average(parallel_map(recall, self._pairs), weights=self._weights))

    def local_f1(self, shift: float, opening: float, extension: float) -> float:
        """F1 for the core pairs, with each sequence planted between two unrelated ones."""
        method = self._method(Gap(opening, extension), shift)

        def f1(index: int) -> float:
            first, second, core = self._pairs[index]
            flanks = [self._pairs[other][0][:_FLANK] for other in self._flanks[index]]
            flanks += [first[:0]] * (4 - len(flanks))
            found = self._found(
                method,
                np.concatenate([flanks[0], first, flanks[1]]),
                np.concatenate([flanks[2], second, flanks[3]]),
            )
            found -= np.array([len(flanks[0]), len(flanks[2])])
            inside = ((found >= 0) & (found < [len(first), len(second)])).all(axis=1)
            right = judge_pairs(core, found[inside])[1]
            return float(
                2 * right.sum() / (len(core) + len(right) + _FLANK_COST * np.count_nonzero(~inside))
            )

        return float(np.average(parallel_map(f1, range(len(self._pairs))), weights=self._weights))

    def temperature(self, gap: Gap) -> float:
        """The one at which the confidences have the least squared error."""
        paths = [self._method(gap).align(first, second).first for first, second, _ in self._pairs]

        def error(temperature: float) -> float:
            method = self._method(gap, temperature=temperature)

            def squared(job: tuple[tuple[Floats, Floats, Integers], Any]) -> tuple[float, int]:
                (first, second, core), path = job
                confidence = method.confidence(first, second, path)
                judged, right = judge_pairs(core, aligned_pairs(path))
                return np.square(confidence[~np.isnan(confidence)][judged] - right).sum(), len(
                    right
                )

            total, count = np.dot(
                self._weights, parallel_map(squared, zip(self._pairs, paths, strict=True))
            )
            return float(total / max(count, 1e-9))

        return round(
            float(minimize_scalar(error, bounds=(0.03, 0.4), options={"xatol": 0.005}).x), 3
        )


def train_scoring(
    model: Model,
    references: Sequence[Reference],
    *,
    layers: Sequence[int],
    dimensions: int,
    steps: int,
    seed: int,
    **record: Any,
) -> Fitted:
    """Fit the map on most families, and the gap scores, shift and temperature on the rest."""
    random = np.random.default_rng(seed)
    training, validation = split_examples(references, random)
    features = Features(
        model, (each for example in training + validation for each in example[:2]), layers
    )
    _log.info("Fitting on %d pairs, with %d held out.", len(training), len(validation))
    weight, bias = fit_map(features, training, dimensions, steps, random)

    chances = np.array([each.weight for each in validation])
    kept = random.random(len(validation)) < chances * _MOST_VALIDATION_PAIRS / chances.sum()
    floor = chances.sum() / _MOST_VALIDATION_PAIRS
    sample = [
        each._replace(weight=max(each.weight, floor))
        for each, keep in zip(validation, kept, strict=True)
        if keep
    ]
    held_out = _Validation(
        sample,
        functools.cache(lambda each: unit_rows((features[each].float() @ weight + bias).numpy())),
        random,
    )
    gap, core_sp = _best_on_grid(held_out.core_sp, TRAINING_GAP, (_OPENINGS, _EXTENSIONS))
    (shift, *local_gap), local_f1 = _best_on_grid(
        held_out.local_f1, (0, *gap), (_SHIFTS, _OPENINGS, _EXTENSIONS)
    )
    return Fitted(
        features.unstandardised(weight, bias),
        new_record(
            KIND,
            model,
            layers=list(layers),
            gap=gap,
            local_gap=local_gap,
            local_shift=shift,
            temperature=held_out.temperature(Gap(*gap)),
            validation={
                "pairs": len(sample),
                "core_sp": round(core_sp, 4),
                "local_f1": round(local_f1, 4),
            },
            **record,
        ),
    )
