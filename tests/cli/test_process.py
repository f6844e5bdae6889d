"""What only a real process shows."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.data import EXAMPLES, MODEL, PROTEINS

ESCORE = [sys.executable, "-m", "escore_plugins"]
ALIGN = [*ESCORE, "align", str(EXAMPLES / "family.fa"), "--model", MODEL]


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def loaded_by(code):
    return set(python(f"{code}\nimport sys; print(*sys.modules)").split())


def test_help_is_light():
    assert not loaded_by("from escore_plugins.cli.main import main; main(['--help'])") & {
        "torch",
        "numba",
        "numpy",
    }


def test_building_an_aligner_loads_no_torch():
    assert "torch" not in loaded_by(
        "from escore_plugins.biopython import EScoreAligner; str(EScoreAligner())"
    )


def test_a_downloaded_model_runs_offline_without_transformers(model):
    model.embed(["M"])
    code = (
        f"import escore_plugins as e, sys; e.load_model('{MODEL}').embed(['MKV']); "
        "print('transformers' in sys.modules)"
    )
    assert python(code, HF_HUB_OFFLINE="1") == "False\n"


def test_no_network_is_one_sentence(tmp_path):
    environment = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(ALIGN, capture_output=True, text=True, env=environment)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(
        "Error: Could not download facebook/esm2_t6_8M_UR50D"
    )
    assert "Traceback" not in done.stderr


def test_kernels_compile_with_nowhere_to_keep_them():
    code = """
from numba.core import caching
ensure = caching._CacheLocator.ensure_cache_path
def read_only(self):
    if not self.get_cache_path().startswith(caching.config.CACHE_DIR or "?"):
        raise PermissionError
    ensure(self)
caching._CacheLocator.ensure_cache_path = read_only
import numpy as np
from escore_plugins.core.product import dot_products
print(dot_products(np.ones((1, 3)), np.ones((1, 3))), "escore-" in caching.config.CACHE_DIR)"""
    assert python(code, NUMBA_CACHE_DIR="") == "[[3.]] True\n"


def test_standard_input_and_a_closed_pipe():
    process = subprocess.Popen(
        [*ESCORE, "align", "-", "--model", MODEL], stdin=-1, stdout=-1, stderr=-1
    )
    process.stdout.close()
    _, errors = process.communicate((EXAMPLES / "family.fa").read_bytes())
    assert process.returncode == 141
    assert b"Error" not in errors


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk():
    with open("/dev/full", "w") as full:
        done = subprocess.run(ALIGN, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        "Error: The output: No space left on device.",
    )


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupt_leaves_no_file(write, tmp_path, sent, status):
    source = write("in.fa", {f"p{number}": PROTEINS["LACY"] for number in range(1000)})
    process = subprocess.Popen(
        [*ESCORE, "align", source, "--model", MODEL, "-o", tmp_path / "out"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not any(
        path.stat().st_size for path in tmp_path.glob(".*.part")
    ):
        time.sleep(0.05)
    process.send_signal(sent)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert list(tmp_path.iterdir()) == [source]
