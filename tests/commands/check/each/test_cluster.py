import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.results import cli
from tests.support.wheels import pack

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        yield cluster


@pytest.fixture
def index(house):
    for wheel in house.iterdir():
        folder = Path("simple", wheel.name.partition("-")[0])
        folder.mkdir(parents=True)
        shutil.copy(wheel, folder)
    handler = partial(SimpleHTTPRequestHandler, directory=Path("simple").absolute())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def the_same_on(cluster, *arguments):
    there = cli("check", "--each", *arguments, "-o", "b", "--scheduler", cluster.scheduler_address)
    here = cli("check", "--each", *arguments, "-o", "a", "-j1")

    assert here.exit_code == there.exit_code == 1
    assert "4 wheels: 4 checked." in there.stderr
    assert Path("a").read_text() == Path("b").read_text()


def test_wheels_that_only_the_client_has(cluster, house, tmp_path):
    blind = "from symscope.commands.check.each import job\n"
    blind += "job.LocalWheel.visible_path = lambda _: None"
    with distributed.Client(cluster, set_as_default=False) as client:
        client.run(exec, blind, {})

    the_same_on(cluster, house, "--with", pack(tmp_path, "friend", {"friend.py": ""}))

    assert "symscope fix 'wheel house" in Path("b").read_text()


def test_a_whole_index(cluster, index):
    Path("all.txt").write_text("bad\ngood\nlost\npure\n")

    the_same_on(cluster, "-r", "all.txt", "--index-url", index, "--platform=manylinux_2_28_x86_64")
