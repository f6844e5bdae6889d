"""Progressive multiple alignment of vector profiles, with refinement.

A profile's column is the weighted mean of its residues' vectors, with zero for a gap, so the
dot product of two columns is the mean score of their pairs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from escore_plugins.alignment.distance import check_count
from escore_plugins.alignment.guide_tree import guide_distances, tree_weights, upgma
from escore_plugins.alignment.method import Method
from escore_plugins.alignment.scoring import Scoring
from escore_plugins.core.affine import check_traceable
from escore_plugins.core.arrays import Floats, Integers
from escore_plugins.core.gaps import Gap, Gaps
from escore_plugins.core.paths import path_columns
from escore_plugins.core.threads import parallel_map
from escore_plugins.errors import InputError
from escore_plugins.models import Model
from escore_plugins.progress import Progress
from escore_plugins.residues import Residues

# Means of vectors are shorter than unit ones, and gap scores must shrink to match.
_GAP_SHARE = Gap(0.5, 0.3)
_REFINEMENT_ROUNDS = 2
_REFINEMENT_CELLS = 1_000_000_000
_CONFIDENCE_PAIRS = 400


@dataclass
class _Profile:
    """Some sequences, the column of each of their residues, and the columns' weighted sums."""

    members: list[int]
    places: list[Integers]
    sums: Floats
    weight: float

    @property
    def means(self) -> Floats:
        return self.sums / np.float32(self.weight)


def profile_gap(scoring: Scoring) -> Gap:
    """The usual gap scores between profiles."""
    return Gap(*np.multiply(scoring.gap, _GAP_SHARE).tolist())


class MultipleAligner:
    """Aligns sequences of unit vectors along a guide tree, given as scipy's linkage matrix."""

    def __init__(
        self,
        scoring: Scoring,
        vectors: Sequence[Floats],
        merges: Floats,
        gap: Gap | None = None,
        free_ends: bool = True,
    ) -> None:
        self._vectors, self._merges = vectors, merges[:, :2].astype(int).tolist()
        self._weights = tree_weights(merges).astype(np.float32)
        self._scoring = scoring
        self._method = Method(scoring, Gaps.uniform(gap or profile_gap(scoring), free_ends))
        self._whole = self._refined(self._progressive())

    def _profile(self, members: list[int], places: list[Integers], width: int) -> _Profile:
        sums = np.zeros((width, self._vectors[0].shape[1]), np.float32)
        for member, columns in zip(members, places, strict=True):
            sums[columns] += self._weights[member] * self._vectors[member]
        return _Profile(members, places, sums, float(self._weights[members].sum()))

    def _joined(self, first: _Profile, second: _Profile) -> _Profile:
        path = self._method.align(first.means, second.means).first
        if path is None:
            raise InputError("These gap scores forbid every alignment.")
        present = path_columns(path) >= 0
        sums = np.zeros((present.shape[1], first.sums.shape[1]), np.float32)
        places: list[Integers] = []
        for profile, kept in zip((first, second), present, strict=True):
            sums[kept] += profile.sums
            moved = np.flatnonzero(kept)
            places += (
                profile.places if kept.all() else [moved[columns] for columns in profile.places]
            )
        return _Profile(first.members + second.members, places, sums, first.weight + second.weight)

    def _progressive(self) -> _Profile:
        count = len(self._vectors)
        joined: dict[int, _Profile] = {}

        def take(node: int) -> _Profile:
            if node >= count:
                return joined.pop(node)
            return self._profile(
                [node], [np.arange(len(self._vectors[node]))], len(self._vectors[node])
            )

        with Progress("Aligning", count - 1, "joins") as bar:
            for node, (left, right) in enumerate(self._merges, count):
                joined[node] = self._joined(take(left), take(right))
                bar.update()
        return take(2 * count - 2)

    def _split(self, whole: _Profile, group: set[int]) -> tuple[_Profile, _Profile]:
        """The profiles of `group` and of the rest, each without its empty columns."""
        sides: tuple[dict[int, Integers], ...] = {}, {}
        for member, columns in zip(whole.members, whole.places, strict=True):
            sides[member not in group][member] = columns
        small, large = sorted(sides, key=len)
        part = self._profile(list(small), list(small.values()), len(whole.sums))
        rest = _Profile(
            list(large),
            list(large.values()),
            whole.sums - part.sums,
            float(self._weights[list(large)].sum()),
        )
        for profile in part, rest:
            used = np.bincount(np.concatenate(profile.places), minlength=len(whole.sums)) > 0
            if not used.all():
                moved = np.cumsum(used) - 1
                profile.places, profile.sums = (
                    [moved[columns] for columns in profile.places],
                    profile.sums[used],
                )
        return part, rest

    def _refined(self, whole: _Profile) -> _Profile:
        """Cut each branch and join the halves again. A budget spares those nearest the tips."""
        count = len(self._vectors)
        if count < 3:
            return whole
        cost = len(whole.sums) ** 2 + 20 * sum(map(len, self._vectors)) + 2000 * count
        nodes = [*range(2 * count - 3)] * _REFINEMENT_ROUNDS
        for node in nodes[max(0, len(nodes) - _REFINEMENT_CELLS // cost) :]:
            group, pending = set(), [node]
            while pending:
                if (next_node := pending.pop()) < count:
                    group.add(next_node)
                else:
                    pending += self._merges[next_node - count]
            whole = self._joined(*self._split(whole, group))
        return whole

    @property
    def columns(self) -> Integers:
        """Each sequence's residue index in each column, with -1 for a gap."""
        columns = np.full((len(self._vectors), len(self._whole.sums)), -1, np.int32)
        for member, places in zip(self._whole.members, self._whole.places, strict=True):
            columns[member, places] = np.arange(len(places))
        return columns

    def confidence(self) -> Floats:
        """For each column, the mean posterior probability of the pairs of residues in it.

        Pairs of rows are sampled. A column in which no sampled pair meets has NaN.
        """
        columns, count = self.columns, len(self._vectors)
        method = Method.for_mode(self._scoring)
        random = np.random.default_rng(0)
        shuffles = (
            random.permutation(count).tolist() for _ in range(max(1, _CONFIDENCE_PAIRS // count))
        )
        pairs = {
            (min(i, j), max(i, j)) for order in shuffles for i, j in enumerate(order) if i != j
        }

        def posteriors(pair: tuple[int, int]) -> tuple[Integers, Floats]:
            rows, (first, second) = columns[list(pair)], (self._vectors[i] for i in pair)
            shared = np.flatnonzero((rows >= 0).all(axis=0))
            return shared, method.pair_confidence(first, second, rows[:, shared].T)

        totals, counts = np.zeros((2, columns.shape[1]))
        for shared, values in parallel_map(posteriors, sorted(pairs)):
            totals[shared] += values
            counts[shared] += 1
        return totals / np.where(counts > 0, counts, np.nan)


def with_final_stops(columns: Integers, sequences: Sequence[Residues]) -> Integers:
    """`columns` of the sequences' letters, and one more for their final stops if any has one."""
    stops = [len(each.letters) if len(each) > len(each.letters) else -1 for each in sequences]
    return np.column_stack([columns, stops]) if max(stops) >= 0 else columns


@dataclass(frozen=True)
class MultipleAlignment:
    """Rows in the order of the input, as residue indices with -1 for a gap."""

    columns: Integers
    confidence: Floats | None
    merges: Floats
    #: What the guide tree was built from, if it was not given.
    distances: Floats | None


def align_multiple(
    model: Model,
    scoring: Scoring,
    sequences: Sequence[Residues],
    *,
    confidence: bool = False,
    merges: Floats | None = None,
    gap: Gap | None = None,
    free_ends: bool = True,
) -> MultipleAlignment:
    """Align `sequences`. Equal ones get equal rows."""
    if not sequences:
        raise InputError("There are no sequences to align.")
    check_count(len(sequences))
    if len(sequences) > 1:
        check_traceable(*sorted(map(len, sequences))[-2:])
    vectors = model.read([each.without_stop() for each in sequences], scoring)
    distances = None
    if merges is None:
        merges = upgma(distances := guide_distances(scoring, vectors))
    aligner = MultipleAligner(scoring, vectors, merges, gap, free_ends)
    columns = aligner.columns
    first_row: dict[str, int] = {}
    columns = columns[
        [first_row.setdefault(each.letters, row) for row, each in enumerate(sequences)]
    ]
    used = (columns >= 0).any(axis=0)
    columns = with_final_stops(columns[:, used], sequences)
    values = (
        np.append(aligner.confidence()[used], np.nan)[: columns.shape[1]] if confidence else None
    )
    return MultipleAlignment(columns, values, merges, distances)
