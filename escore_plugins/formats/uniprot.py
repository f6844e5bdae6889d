"""Fetching entries from UniProt, and their models from AlphaFold DB."""

import io
import json
import logging
import os
import re

import requests
from Bio import SeqIO
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from escore_plugins.errors import EScoreError, InputError
from escore_plugins.formats.sequences import Protein, as_protein
from escore_plugins.formats.structures import Structure

_ACCESSION = re.compile(r"([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})(-\d+)?")
_TIMEOUT_SECONDS = 10, 60
_RETRY = Retry(
    total=3,
    backoff_factor=0.5,
    status_forcelist=(429, 500, 502, 503, 504),
    respect_retry_after_header=False,
)

_log = logging.getLogger(__name__)


def _get(url: str, service: str) -> str | None:
    """The reply's text, or None if there is no such thing."""
    try:
        with requests.Session() as session:
            for scheme in "http://", "https://":
                session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
            reply = session.get(url, timeout=_TIMEOUT_SECONDS)
        if reply.status_code in (400, 404):
            return None
        reply.raise_for_status()
    except requests.RequestException as error:
        raise EScoreError(
            f"{service} did not answer ({type(error).__name__}); check the network, and try again."
        ) from error
    return reply.content.decode(errors="replace")


def fetch_protein(accession: str) -> Protein:
    """An entry with its features; or an isoform, such as P05067-4, without them."""
    accession = accession.strip().upper()
    if not _ACCESSION.fullmatch(accession):
        raise InputError("This is not a UniProt accession, such as Q06187 or P05067-4.")
    extension, format = ("fasta", "fasta") if "-" in accession else ("txt", "swiss")
    root = os.environ.get("ESCORE_UNIPROT_URL", "https://rest.uniprot.org")
    text = _get(f"{root}/uniprotkb/{accession}.{extension}", "UniProt")
    if text is None:
        raise InputError("UniProt has no such entry.")
    if not text.strip():
        raise InputError(
            "UniProt has deleted this entry, or split it into several; look it up there."
        )
    try:
        record = SeqIO.read(io.StringIO(text), format)
    except (ValueError, AssertionError) as error:
        raise EScoreError("UniProt's reply is not one entry; try again later.") from error
    if format == "fasta":
        record.description = record.description.partition(" ")[2]
        record.id = record.name = accession
    elif record.id != accession:
        _log.warning("%s has been merged into %s.", accession, record.id)
    return as_protein(record, "UniProt", allow_nucleotides=True)


def fetch_structure(protein: Protein) -> Structure | None:
    """The protein's AlphaFold model, if it has one."""
    root = os.environ.get("ESCORE_ALPHAFOLD_URL", "https://alphafold.ebi.ac.uk")
    reply = _get(f"{root}/api/prediction/{protein.id.partition('-')[0]}", "AlphaFold DB")
    try:
        # The reply lists isoforms too, in any order. The canonical one has no number there.
        entries = json.loads(reply or "[]")
        urls = [each["cifUrl"] for each in entries if each["uniprotAccession"] == protein.id]
        urls += [
            each["cifUrl"] for each in entries if each.get("sequence") == protein.residues.letters
        ]
        text = _get(urls[0], "AlphaFold DB") if urls else None
        return None if text is None else Structure(text, f"The AlphaFold model of {protein.id}")
    except (ValueError, KeyError, TypeError) as error:
        raise EScoreError("AlphaFold DB's reply is not a model; try again later.") from error
