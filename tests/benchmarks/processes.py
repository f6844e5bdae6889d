"""Whole processes, start-up included: seconds, and peak gigabytes."""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks.common import ECOLI, escore, measured, proteins, report, run, sample
from tests.benchmarks.jobs import QUERIES
from tests.data import DATA, EXAMPLES

JOBS = ("align", "conserve", "distance", "msa", "search")
LARGE_FAMILIES = sorted(
    set((DATA / "alignment/large").glob("*.fa")) - set(DATA.glob("**/*.ref.fa"))
)


def _fasta(path, sequences):
    path.write_text(
        "".join(f">{number}\n{each.letters}\n" for number, each in enumerate(sequences))
    )
    return path


def _door(door, job, sequences, model, folder, **environment):
    path = _fasta(Path(folder, "all.fa"), sequences)
    if door == "command":
        count = {"align": 1, "search": QUERIES}.get(job)
        first = [_fasta(Path(folder, "first.fa"), sequences[:count])] if count else []
        return escore(job, *first, path, "--model", model.name, **environment)
    name = model.known.source if door == "papers" else model.name
    script = sys.executable, "-m", "tests.benchmarks.jobs"
    return measured(*script, door, job, path, name, **environment)


def _table(model, inputs, cold=False):
    for job in JOBS:
        cells = {}
        for door in "command", "biopython", "skbio", "papers":
            with tempfile.TemporaryDirectory() as folder:
                taken, memory = _door(door, job, inputs(job), model, folder)
                cells[door] = f"{taken:.1f} s, {memory:.1f} GB"
                if cold and door == "command":
                    first = _door(door, job, inputs(job), model, folder, NUMBA_CACHE_DIR=folder)
                    cells["the first time"] = f"{first[0]:.1f} s"
        report(job, **cells)


def small(model):
    """Five short proteins."""
    imports = sys.executable, "-c", "import torch, numba, Bio.Align"
    report("imports", seconds=min(measured(*imports)[0] for _ in range(3)))
    report("--help", seconds=min(escore("--help")[0] for _ in range(3)))
    _table(model, lambda job: proteins(EXAMPLES / "family.fa"), cold=True)


def large(model):
    """E. coli proteins that fit one window, as the peer needs; for `msa`, part of one family."""
    some = sample([each for each in proteins(ECOLI) if len(each) <= 1022], 120, seed=7)
    family = sample(proteins(LARGE_FAMILIES[0]), 200, seed=7)
    _table(model, lambda job: family if job == "msa" else some)


def tenfold(model):
    """Each command, then with ten times the work."""
    proteome, domains = proteins(ECOLI), proteins(DATA / "search/train_domains.fa.gz")
    domains = [each for each in domains if set(each.letters) - set("ACGTUN")]
    sizes = {
        "align": (proteome, 100, 1000),
        "conserve": (proteome, 100, 1000),
        "distance": (domains, 632, 2000),
        "msa": (domains, 100, 1000),
        "search": (proteome, 100, 1000),
    }
    for job, (sequences, *counts) in sizes.items():
        for count in counts:
            with tempfile.TemporaryDirectory() as folder:
                taken, memory = _door("command", job, sample(sequences, count), model, folder)
            report(f"{job} {count}", seconds=taken, gigabytes=memory)


def extremes(model):
    titin = DATA / "files" / "titin_Q8WZ42.fasta"
    commands = [("align", titin, titin), ("conserve", titin)]
    for job, *paths in commands + [("msa", path) for path in LARGE_FAMILIES]:
        taken, memory = escore(job, *paths, "--model", model.name)
        report(f"{job} {paths[0].name}", seconds=taken, gigabytes=memory)


if __name__ == "__main__":
    run([small, large, tenfold, extremes], __doc__)
