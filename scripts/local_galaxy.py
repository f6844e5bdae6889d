"""A local Galaxy with the E-score tools: `serve` to click in it, or `test` to test them in it.

It runs in planemo's environment, which has the API client. See the Makefile.
"""

import contextlib
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import requests
from bioblend.galaxy import GalaxyInstance

ROOT = Path(__file__).resolve().parents[1]
HOME, SUITE = ROOT / ".galaxy", ROOT / "galaxy"
TOOLS = sorted(SUITE.glob("escore_*.xml"))
USER = "tester@example.org"

_OFF = [
    "conda_auto_init",
    "conda_auto_install",
    "use_tool_dependencies",
    "enable_mulled_containers",
    "involucro_auto_init",
    "enable_tool_shed_check",
    "biotools_use_api",
    "enable_beacon_integration",
    "enable_tool_recommendations",
    "tool_training_recommendations",
    "enable_help_forum_tool_panel_integration",
    "enable_old_display_applications",
    "enable_celery_tasks",
]

# Galaxy looks up citations when a form opens; this server is to talk to this machine alone.
_START = """
import runpy, sys
def loopback_only(event, args):
    host = args[0] if event == "socket.getaddrinfo" else None
    if event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
    if host not in (None, "127.0.0.1", "::1", "localhost"):
        raise ConnectionRefusedError(f"{host} is not this machine")
sys.addaudithook(loopback_only)
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


class Server(NamedTuple):
    url: str
    admin_key: str
    user_key: str


def lay_out_hub_cache() -> None:
    """The downloaded model again, as a hub cache, since a data table may point to either."""
    repository = HOME / "models/cache/hub/models--escore-test--in-a-hub-cache"
    if not repository.exists():
        shutil.copytree(HOME / "models/esm2-8m", repository / "snapshots" / ("0" * 40))
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text("0" * 40)


def write_config(data: Path, url: str, admin_key: str) -> Path:
    upload = next(
        HOME.glob("server/lib/*/site-packages/galaxy/tools/bundled/data_source/upload.xml")
    )
    toolbox = ElementTree.Element("toolbox")
    for name, paths in ("Get data", [upload]), ("E-score", TOOLS):
        section = ElementTree.SubElement(
            toolbox, "section", id=name.lower().replace(" ", "_"), name=name
        )
        for path in paths:
            ElementTree.SubElement(section, "tool", file=str(path))
    ElementTree.ElementTree(toolbox).write(data / "tools.xml")
    (data / "sheds.xml").write_text("<tool_sheds/>")
    tables = (SUITE / "tool_data_table_conf.xml.test").read_text()
    (data / "tables.xml").write_text(tables.replace("${__HERE__}", str(SUITE)))
    variables = {
        # Galaxy's own tools need its python, and ours need only `escore`.
        "PATH": f"{HOME / 'server/bin'}:{ROOT / '.venv/bin'}:{os.environ['PATH']}",
        "NUMBA_CACHE_DIR": str(HOME / "numba"),
        "MPLCONFIGDIR": str(HOME / "matplotlib"),
    }
    jobs = {
        "runners": {"local": {"load": "galaxy.jobs.runners.local:LocalJobRunner", "workers": 2}},
        "execution": {
            "default": "local",
            "environments": {
                "local": {
                    "runner": "local",
                    "env": [{"name": name, "value": value} for name, value in variables.items()],
                }
            },
        },
    }
    settings = {
        "data_dir": str(data),
        "admin_users": USER,
        "bootstrap_admin_api_key": admin_key,
        "galaxy_infrastructure_url": url,
        "tool_config_file": str(data / "tools.xml"),
        "tool_data_table_config_path": str(data / "tables.xml"),
        "tool_sheds_config_file": str(data / "sheds.xml"),
        "job_config": jobs,
        "gtn_database_refresh_interval": 0,
        **{f"{name}_monitor_sleep": 0.2 for name in ("job_handler", "job_runner", "workflow")},
        **dict.fromkeys(_OFF, False),
    }
    (data / "galaxy.yml").write_text(json.dumps({"galaxy": settings}))
    return data / "galaxy.yml"


@contextlib.contextmanager
def running_galaxy(data: Path, port: int) -> Iterator[Server]:
    url, admin_key, log = f"http://127.0.0.1:{port}", secrets.token_hex(16), HOME / "galaxy.log"
    data.mkdir(exist_ok=True)
    lay_out_hub_cache()
    command = [
        HOME / "server/bin/python",
        "-c",
        _START,
        HOME / "server/bin/galaxy-web",
        "-c",
        write_config(data, url, admin_key),
        "-b",
        f"127.0.0.1:{port}",
    ]
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=data, stdout=output, stderr=output, start_new_session=True
        )
    try:
        for _ in range(600):
            with contextlib.suppress(requests.RequestException):
                if process.poll() is not None or requests.get(f"{url}/api/version", timeout=5).ok:
                    break
            time.sleep(1)
        if process.poll() is not None:
            sys.exit(f"Galaxy did not start; see {log}.")
        users = GalaxyInstance(url, admin_key).users
        user = next(iter(users.get_users(f_email=USER)), None) or users.create_local_user(
            "tester", USER, secrets.token_hex(16)
        )
        yield Server(url, admin_key, users.create_user_apikey(user["id"]))
    finally:
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(20)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def run_tests(command: list[object], report: Path, expected: int) -> list[bool]:
    """Each test's outcome, from the report: a skipped test would leave the exit status 0."""
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, cwd=report.parent
    )
    tests = json.loads(report.read_text())["tests"] if report.exists() else []
    if len(tests) != expected:
        print(f"{len(tests)} tests ran, not {expected}.", done.stdout[-3000:], done.stderr[-3000:])
    for test in tests:
        data = test["data"]
        print(test["id"], data["status"], flush=True)
        if data["status"] != "success":
            print(
                data.get("execution_problem"),
                data.get("output_problems"),
                (data.get("job") or {}).get("stderr"),
            )
    return [test["data"]["status"] == "success" for test in tests] + [False] * (
        expected - len(tests)
    )


def names_survive_a_mapped_collection(server: Server) -> bool:
    """Tool tests can neither name a dataset freely nor map over a collection."""
    galaxy = GalaxyInstance(server.url, server.user_key)
    history = galaxy.histories.create_history()["id"]
    dataset = galaxy.tools.upload_file(
        str(SUITE / "test-data/reference.fa"), history, file_type="fasta"
    )["outputs"][0]["id"]
    names = ['it\'s a|b "$(echo ran)"; `echo ran` & c', "-plain"]
    elements = [{"name": name, "src": "hda", "id": dataset} for name in names]
    collection = {
        "src": "hdca",
        "id": galaxy.histories.create_dataset_collection(
            history,
            {"collection_type": "list", "name": "families", "element_identifiers": elements},
        )["id"],
    }
    model = {"vectors|source": "model", "vectors|model": "facebook/esm2_t6_8M_UR50D"}
    table = galaxy.tools.run_tool(history, "escore_benchmark", {"references": collection, **model})[
        "outputs"
    ][0]["id"]
    mapped = galaxy.tools.run_tool(
        history,
        "escore_compare",
        {
            "reference": {"batch": True, "values": [collection]},
            "test": {"src": "hda", "id": dataset},
        },
    )
    text, *compared = (
        galaxy.datasets.download_dataset(each, maxwait=300).decode()
        for each in (table, *(each["id"] for each in mapped["outputs"]))
    )
    passed = {line.split("\t")[0] for line in text.splitlines()} == {"family", "all", *names} and [
        each.split()[-1] for each in compared
    ] == ["1", "1"]
    print("names and collections", "success" if passed else f"failure: {text[:500]}")
    return passed


def test() -> None:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    bin = HOME / "planemo/bin"
    subprocess.run(
        [bin / "planemo", "lint", "--report_level", "warn", "--skip", "BioToolsValid", *TOOLS],
        check=True,
    )
    with tempfile.TemporaryDirectory() as folder, running_galaxy(Path(folder), port) as server:
        report = Path(folder, "tools.json")
        expected = sum(len(ElementTree.parse(path).findall("tests/test")) for path in TOOLS)
        options = [
            "--with-reference-data",
            "--parallel-tests",
            2,
            "--test-data",
            SUITE / "test-data",
            "-j",
            report,
        ]
        outcomes = run_tests(
            [bin / "galaxy-tool-test", "-u", server.url, "-k", server.user_key, *options],
            report,
            expected,
        )
        for workflow in sorted(SUITE.glob("workflows/*.gxwf.yml")):
            report = Path(folder, f"{workflow.stem}.json")
            options = [
                "--galaxy_url",
                server.url,
                "--galaxy_admin_key",
                server.admin_key,
                "--galaxy_user_key",
                server.user_key,
                "--test_output_json",
                report,
            ]
            outcomes += run_tests(
                [
                    bin / "planemo",
                    "test",
                    "--engine",
                    "external_galaxy",
                    "--no_shed_install",
                    *options,
                    workflow,
                ],
                report,
                1,
            )
        outcomes.append(names_survive_a_mapped_collection(server))
    print(f"{sum(outcomes)} passed, {outcomes.count(False)} failed")
    sys.exit(not all(outcomes))


def serve() -> None:
    with (
        contextlib.suppress(KeyboardInterrupt),
        running_galaxy(HOME / "data", int(os.environ.get("PORT", 8080))) as server,
    ):
        print(
            f"Galaxy is at {server.url}, with sample data in {SUITE / 'test-data'}. Ctrl-C stops "
            "it.",
            flush=True,
        )
        signal.pause()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    {"serve": serve, "test": test}[sys.argv[1]]()
