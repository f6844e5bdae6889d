"""Each feature as a user's script: `python -m tests.benchmarks.jobs DOOR JOB FILE MODEL`.

The door "papers" is the papers' way: transformers in float32, one sequence at a time, then
Biopython's C aligner. It has no multiple aligner, so for that job it only embeds.
"""

import itertools
import sys

QUERIES = 10


def biopython(job, path, model):
    from Bio import SeqIO

    from escore_plugins import biopython as eb

    records, aligner = list(SeqIO.parse(path, "fasta")), eb.EScoreAligner(model=model)
    return {
        "align": lambda: [aligner.align(records[0], each)[0] for each in records],
        "conserve": lambda: list(eb.annotate_conservation_many(records, model)),
        "distance": lambda: eb.distance_matrix(records, model),
        "msa": lambda: eb.multi_align(records, model),
        "search": lambda: eb.search(records[:QUERIES], records, model),
    }[job]()


def skbio(job, path, model):
    from skbio import Protein, io

    from escore_plugins import skbio as es

    proteins = list(io.read(path, "fasta", constructor=Protein))
    return {
        "align": lambda: [es.pair_align(proteins[0], each, model=model) for each in proteins],
        "conserve": lambda: list(es.annotate_conservation_many(proteins, model)),
        "distance": lambda: es.distance_matrix(proteins, model=model),
        "msa": lambda: es.multi_align(proteins, model=model),
        "search": lambda: es.search(proteins[:QUERIES], proteins, model=model),
    }[job]()


def papers(job, path, model):
    import torch
    from Bio import SeqIO
    from Bio.Align import PairwiseAligner
    from transformers import AutoTokenizer, EsmModel

    tokenizer, network = AutoTokenizer.from_pretrained(model), EsmModel.from_pretrained(model)
    with torch.inference_mode():
        inputs = (
            tokenizer(str(each.seq), return_tensors="pt") for each in SeqIO.parse(path, "fasta")
        )
        states = (network(**each).last_hidden_state[0, 1:-1] for each in inputs)
        vectors = [torch.nn.functional.normalize(each) for each in states]

    def run(method, pairs):
        aligner = PairwiseAligner(open_gap_score=-0.25, extend_gap_score=-0.01, end_gap_score=0)
        for u, v in pairs:
            matrix = torch.zeros(2 * [max(len(u), len(v))], dtype=torch.float64)
            matrix[: len(u), : len(v)] = u @ v.T
            aligner.substitution_matrix = matrix.numpy()
            method(
                aligner, *(torch.arange(len(each), dtype=torch.int32).numpy() for each in (u, v))
            )

    return {
        "align": lambda: run(
            lambda a, *pair: a.align(*pair)[0], itertools.product(vectors[:1], vectors)
        ),
        "conserve": lambda: [each @ vectors[0][0] for each in vectors],
        "distance": lambda: run(PairwiseAligner.score, itertools.combinations(vectors, 2)),
        "msa": lambda: None,
        "search": lambda: run(PairwiseAligner.score, itertools.product(vectors[:QUERIES], vectors)),
    }[job]()


if __name__ == "__main__":
    {each.__name__: each for each in (biopython, skbio, papers)}[sys.argv[1]](*sys.argv[2:])
