import gc
import os
import shutil
import signal
import subprocess
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import CLIENT_ENV, Case, assert_same_rows

import lakeflight

DEMO = Case("hudi/demo")
pytestmark = pytest.mark.usefixtures("binary")


def url_of(lake):
    return lake._connection.settings.url


def is_serving(url):
    try:
        lakeflight.connect(url).tables()
    except lakeflight.UnauthenticatedError:
        return True
    except lakeflight.UnavailableError:
        return False
    pytest.fail("a private server answered a stranger")


def test_open_serves_its_owner_alone_until_it_is_closed(tmp_path, monkeypatch):
    shutil.copytree(DEMO.location, tmp_path / "-a b=%41" / "orders")
    monkeypatch.chdir(tmp_path)
    with lakeflight.open("-a b=%41", f"again={DEMO.location}", index_dir="indexes", memory="256MiB") as lake:
        assert lake.tables() == ["again", "orders"]
        assert_same_rows(pa.table(lake.read("orders")), DEMO.expected())
        assert is_serving(url_of(lake))
    assert not is_serving(url_of(lake))


def test_a_server_lasts_as_long_as_something_uses_it():
    lake = lakeflight.open(demo=True)
    read, url = lake.read("trips"), url_of(lake)
    del lake
    gc.collect()
    assert_same_rows(read.to_arrow(), DEMO.expected())
    del read
    gc.collect()
    assert not is_serving(url)


OWNER = """
import os, signal, sys, time, lakeflight
signal.signal(signal.SIGINT, signal.default_int_handler)
lake = lakeflight.open(demo=True)
if not os.fork():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.write(1, lake._connection.settings.url.encode() + b"\\n")  # print would let the two lines mix
    sys.stdin.read()
    os._exit(0)
try:
    os.write(1, b"waiting\\n")
    time.sleep(600)
except KeyboardInterrupt:
    print(lake.tables(), flush=True)
    time.sleep(600)
"""


def test_a_server_outlives_ctrl_c_but_not_its_killed_parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], env=os.environ | CLIENT_ENV, start_new_session=True, **pipes
    ) as owner:
        try:
            url, _ = sorted(owner.stdout.readline().strip() for _ in range(2))
            os.killpg(owner.pid, signal.SIGINT)
            assert owner.stdout.readline() == "['trips']\n"
        finally:
            owner.kill()
        while is_serving(url):  # while the forked child lives on
            time.sleep(0.05)


def test_a_server_that_cannot_start_says_why(tmp_path, monkeypatch):
    with pytest.raises(lakeflight.InvalidArgumentError, match="absent"):
        lakeflight.open(tmp_path / "absent")
    with pytest.raises(lakeflight.InvalidArgumentError, match="512MiB or 2GiB"):
        lakeflight.open(demo=True, memory="lots")
    monkeypatch.setenv("LAKEFLIGHT_BINARY", str(tmp_path / "absent"))
    with pytest.raises(lakeflight.Error, match="no lakeflight program"):
        lakeflight.open(demo=True)


@pytest.mark.parametrize(("size", "kept"), [(None, True), ("1GiB", True), (0, False)])
def test_fetched_rows_are_kept_in_the_cache_folder_unless_it_is_off(binary, tmp_path, size, kept):
    pq.write_table(pa.table({"id": [1, 2], "note": ["one", "a value to look for"]}), tmp_path / "t.parquet")
    cache = tmp_path / "a cache"

    def holds():
        return any(b"a value to look for" in file.read_bytes() for file in cache.glob("*/*/*"))

    with lakeflight.open(tmp_path / "t.parquet", cache_dir=cache, cache_disk=size) as lake:
        assert pa.table(lake.lookup("t", [2], on="id", columns=["note"])).num_rows == 1
        deadline = time.monotonic() + 30
        while kept and not holds() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert (holds(), cache.exists()) == (kept, kept)
