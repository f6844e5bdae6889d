"""Searching: a prefilter on pooled vectors, then local alignment, in one pass over the targets."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from escore_plugins.alignment.many import score_one_against, score_table
from escore_plugins.alignment.method import Method
from escore_plugins.alignment.pair import align_pair
from escore_plugins.alignment.scoring import Scoring
from escore_plugins.core import product
from escore_plugins.core.affine import check_traceable
from escore_plugins.core.arrays import Floats, Integers
from escore_plugins.core.threads import parallel_stream
from escore_plugins.errors import InputError
from escore_plugins.models import Model
from escore_plugins.models.model import in_groups
from escore_plugins.residues import Residues
from escore_plugins.search.calibration import Calibration, Prepared, discounted, strength

MAX_HITS = 500
EVALUE = 1.0

_BLOCK_RESIDUES = 1 << 18
_QUERIES_A_TASK = 8


class Hit(NamedTuple):
    """BLAST's twelve tabular columns, with positions from 1.

    With no calibration, `evalue` is NaN and `bitscore` is the alignment's own score.
    """

    qseqid: str
    sseqid: str
    pident: float
    length: int
    mismatch: int
    gapopen: int
    qstart: int
    qend: int
    sstart: int
    send: int
    evalue: float
    bitscore: float


class Targets(NamedTuple):
    """Sequences that may be read lazily, and what must be known of them beforehand."""

    sequences: Iterable[Residues]
    number: int
    residues: int
    longest: int


def best_window_similarity(
    queries: Sequence[Prepared], targets: Sequence[Prepared], panels: Floats | None = None
) -> tuple[Floats, Floats]:
    """For each query and target, the best cosine of two windows, and how many pairs there are."""
    counts = [np.array([len(each.windows) for each in side]) for side in (queries, targets)]
    panels = (
        product.pack(np.concatenate([each.windows for each in targets]))
        if panels is None
        else panels
    )
    cosines = product.multiply(np.concatenate([each.windows for each in queries]), panels)[
        :, : counts[1].sum()
    ]
    for axis, count in enumerate(counts):
        cosines = np.maximum.reduceat(cosines, count.cumsum() - count, axis)
    return cosines, np.outer(*counts)


@dataclass(frozen=True)
class Search:
    """The settings of a search. With no calibration there is no prefilter and no E-value."""

    scoring: Scoring
    calibration: Calibration | None
    evalue: float | None = None
    max_hits: int = MAX_HITS
    exhaustive: bool = False

    def __post_init__(self) -> None:
        if self.evalue is not None and not self.calibration:
            raise InputError(
                "E-values are not calibrated for this model and scoring; leave the E-value "
                "unset, or calibrate them with `escore train search`."
            )
        if self.max_hits < 1 or not (self.evalue is None or self.evalue >= 0):
            raise InputError("The number of hits must be 1 or more, and the E-value 0 or more.")

    @property
    def method(self) -> Method:
        return (
            self.calibration.method if self.calibration else Method.for_mode(self.scoring, "local")
        )

    def prepare(
        self, model: Model, sequences: Iterable[Residues], total: int | None = None
    ) -> Iterator[tuple[Residues, Prepared]]:
        ours, theirs = itertools.tee(each.without_stop() for each in sequences)
        for sequence, rows in zip(
            ours, model.stream(theirs, self.calibration or self.scoring, total), strict=True
        ):
            yield (
                sequence,
                self.calibration.split(rows, len(sequence))
                if self.calibration
                else Prepared(rows, rows[:0]),
            )

    def _scores(
        self, queries: Sequence[Prepared], targets: Sequence[Prepared]
    ) -> Iterator[tuple[Integers, Floats]]:
        """For each query, the targets that were aligned with it, and their scores."""
        method, calibration = self.method, self.calibration
        if self.exhaustive or not calibration:
            for start in range(0, len(queries), 512):
                table = score_table(
                    method,
                    [each.residues for each in queries[start : start + 512]],
                    [each.residues for each in targets],
                )
                yield from ((np.arange(len(targets)), row) for row in table)
            return
        panels = product.pack(np.concatenate([each.windows for each in targets]))

        def run(start: int) -> list[tuple[Integers, Floats]]:
            some = queries[start : start + _QUERIES_A_TASK]
            chosen = map(
                np.flatnonzero, calibration.passes(*best_window_similarity(some, targets, panels))
            )
            return [
                (
                    indices,
                    score_one_against(
                        method, query.residues, [targets[i].residues for i in indices.tolist()]
                    ),
                )
                for query, indices in zip(some, chosen, strict=True)
            ]

        yield from itertools.chain.from_iterable(
            parallel_stream(run, range(0, len(queries), _QUERIES_A_TASK))
        )

    def _ranks(
        self, query: Floats, targets: Sequence[Floats], scores: Floats, number: int, floor: float
    ) -> Floats:
        """Minus the log of each hit's chance, or uncalibrated its score; -inf if it fails."""
        if not self.calibration:
            return np.where(scores > floor, scores, -np.inf)
        most = EVALUE if self.evalue is None else self.evalue
        floor = max(floor, math.log(number / most) if most else math.inf)
        cells = len(query) * np.array([len(each) for each in targets], float)
        forwards = strength(scores, cells)
        # The reversed score can only lower a rank, so few need it.
        hopeful = np.flatnonzero((-self.calibration.log_p(forwards) >= floor) & (scores > 0))
        backwards = score_one_against(
            self.method, query[::-1], [targets[i] for i in hopeful.tolist()]
        )
        usual = self.calibration.fit.record["usual_reversed"]
        ranks = np.full(len(targets), -np.inf)
        ranks[hopeful] = -self.calibration.log_p(
            discounted(forwards[hopeful], strength(backwards, cells[hopeful]), usual)
        )
        return np.where(ranks >= floor, ranks, -np.inf)

    def _hit(
        self,
        query: tuple[Residues, Prepared],
        target: tuple[Residues, Prepared],
        rank: float,
        number: int,
    ) -> Hit:
        (first, u), (second, v) = query, target
        pair = align_pair(self.method, (first.letters, second.letters), u.residues, v.residues)
        columns, same = len(pair.rows[0]), len(pair.identical)
        evalue, bits = math.nan, rank
        if self.calibration:
            evalue, bits = (
                number * math.exp(-rank),
                (rank + math.log(len(first) * len(second))) / math.log(2),
            )
        return Hit(
            str(first.id),
            str(second.id),
            100 * same / columns,
            columns,
            len(pair.paired) - same,
            pair.gap_openings,
            *pair.spans[0],
            *pair.spans[1],
            evalue,
            bits,
        )

    def run(
        self, query_model: Model, queries: Sequence[Residues], target_model: Model, targets: Targets
    ) -> Iterator[Hit]:
        """Each query's hits, best first. Memory grows with the queries and their hits alone."""
        if not queries or not targets.number:
            return
        check_traceable(max(map(len, queries)), targets.longest)
        query_model.check(queries)
        asked = list(self.prepare(query_model, queries, sum(map(len, queries))))
        kept: list[list[tuple[float, int, Hit]]] = [[] for _ in asked]
        stream, seen = self.prepare(target_model, targets.sequences, targets.residues), 0
        for block in in_groups(stream, _BLOCK_RESIDUES, lambda each: len(each[0])):

            def collect(
                job: tuple[int, tuple[Integers, Floats]],
                block: list[tuple[Residues, Prepared]] = block,
                seen: int = seen,
            ) -> None:
                index, (chosen, scores) = job
                hits = kept[index]
                floor = hits[0][0] if len(hits) == self.max_hits else 0.0
                ranks = self._ranks(
                    asked[index][1].residues,
                    [block[i][1].residues for i in chosen],
                    scores,
                    targets.number,
                    floor,
                )
                for best in np.argsort(-ranks, kind="stable")[
                    : min(self.max_hits, int(np.isfinite(ranks).sum()))
                ]:
                    rank, target = float(ranks[best]), int(chosen[best])
                    entry = (
                        rank,
                        -(seen + target),
                        self._hit(asked[index], block[target], rank, targets.number),
                    )
                    (heapq.heappush if len(hits) < self.max_hits else heapq.heappushpop)(
                        hits, entry
                    )

            for _ in parallel_stream(
                collect,
                enumerate(self._scores([each[1] for each in asked], [each[1] for each in block])),
            ):
                pass
            seen += len(block)
        for hits in kept:
            yield from (hit for _, _, hit in sorted(hits, reverse=True))
