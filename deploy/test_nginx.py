"""nginx.conf, with the real nginx in front of three real servers."""

import contextlib
import json
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import lakeflight
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import Case, assert_same_rows
from lakeflight import _calls, _replicas
from pyarrow import flight

from bench import balancer

BINARY = os.environ["LAKEFLIGHT_BINARY"]
SMALL = [f"small.t{n}" for n in range(40)] + ["small.Größe 订单"]
WIDE_ROWS, WIDE_FILES, HEAVY_ROWS = 8, 100, 1000
HUDI = Case("hudi/demo")


def wide_value(n):
    return bytes([n]) * (5 << 20)


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    root = tmp_path_factory.mktemp("tables")
    for name in SMALL:
        (folder := root / name.replace(".", "/")).mkdir(parents=True)
        pq.write_table(pa.table({"id": range(100), "name": [f"{name} {n}" for n in range(100)]}), folder / "a.parquet")
    # Links to one file make a table of many endpoints, whose rows are larger than gRPC's usual messages.
    rows = pa.table({"id": range(WIDE_ROWS), "value": [wide_value(n) for n in range(WIDE_ROWS)]})
    for table in ("one", "wide", "heavy"):
        (root / table).mkdir()
    pq.write_table(rows, root / "one/a.parquet", compression="none", use_dictionary=False)
    for n in range(WIDE_FILES):
        os.link(root / "one/a.parquet", root / f"wide/{n}.parquet")
    heavy = pa.table({"name": ["heavy"] * HEAVY_ROWS, "value": [bytes(100_000)] * HEAVY_ROWS})
    pq.write_table(heavy, root / "heavy/a.parquet")
    return root


class Cluster:
    def __init__(self, front, replicas):
        self.front, self.replicas = front, replicas
        self.lake = lakeflight.connect(front.url, timeout=60)

    def calls(self, action, method=r"\w+"):
        """How many calls each replica got. A call is counted a moment before its client sees it end."""

        def counts():
            alive = (r for r in self.replicas if r.process.poll() is None)
            return {r.host: r.metric(f'calls_total{{[^}}]*method="{method}"}}') for r in alive}

        before = counts()
        action()
        return {host: int(n - before[host]) for host, n in counts().items() if n > before[host]}

    def home(self, table):
        [host] = self.calls(lambda: self.check(table))
        return next(replica for replica in self.replicas if replica.host == host)

    def check(self, table):
        found = self.lake.lookup(table, [7], on="id", columns=["name"])
        assert found["name"].to_pylist() == [f"{table} 7"]

    def check_over_http(self, table):
        body = json.dumps({"table": table, "on": "id", "columns": ["name"], "keys": [7]}).encode()
        status, text = self.front.http("/v1/lookup", body, {"lakeflight-route": _replicas.route(table)})
        assert status == 200, text
        assert [row["row"]["name"] for row in json.loads(text)["rows"]] == [f"{table} 7"]

    def command(self, *arguments):
        done = subprocess.run([BINARY, *arguments, "--server", self.front.url], capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()


@contextlib.contextmanager
def started(tables, scratch):
    flags = [str(tables), f"trips={HUDI.location}", "--log-level=warn", "--drain-delay=1m"]
    with balancer.running(BINARY, scratch, flags) as nodes:
        cluster = Cluster(*nodes)
        with cluster.lake:
            yield cluster


@pytest.fixture(scope="session")
def shared(tables, tmp_path_factory):
    with started(tables, tmp_path_factory.mktemp("shared")) as cluster:
        yield cluster


@pytest.fixture
def own(tables, tmp_path):
    with started(tables, tmp_path) as cluster:
        yield cluster


def test_tables_spread_and_each_keeps_its_replica(shared):
    homes = {table: shared.home(table).host for table in SMALL}
    assert len(set(homes.values())) == 3
    assert homes == {table: shared.home(table).host for table in SMALL}
    for table, host in homes.items():
        assert shared.calls(partial(shared.check_over_http, table)) == {host: 1}


@pytest.mark.parametrize("table", SMALL[-4:])
def test_all_calls_of_all_clients_agree_on_the_replica(shared, table):
    def everything():
        shared.lake.describe(table.replace("small", "SMALL"))
        assert len(shared.lake.read(table).to_arrow()) == 100
        assert shared.lake.create_index(table, "id", progress=False).state == "ready"
        assert f"{table} 7" in shared.command("lookup", table, "7", "--on=id", "--columns=name")
        assert f"{table} 7" in shared.command("read", table)
        assert "100" in shared.command("sql", f'SELECT count(*) FROM "{table}"')

    assert list(shared.calls(everything)) == [shared.home(table).host]


def test_splits_spread_and_keep_their_replicas_through_a_commit(shared, tables):
    def homes():
        read = shared.lake.read("wide", columns=["id"])
        return {endpoint.route for endpoint in read._endpoints}, shared.calls(read.to_arrow, "DoGet")

    routes, calls = homes()
    assert len(calls) == 3 and sum(calls.values()) == len(routes) > 30
    assert homes() == (routes, calls)
    os.link(tables / "one/a.parquet", added := tables / "wide/50a.parquet")
    later, _ = homes()
    added.unlink()
    assert len(routes & later) > len(routes) * 2 // 3


def test_calls_without_the_header_spread(shared):
    with flight.connect(shared.front.url) as client:
        ticket = flight.Ticket(json.dumps({"table": SMALL[0]}))
        assert len(shared.calls(lambda: [client.do_get(ticket).read_all() for _ in range(6)])) == 3


def test_large_messages_pass_both_ways(shared):
    found = shared.lake.lookup("one", [wide_value(3), wide_value(9)], on="value", columns=["id"])
    assert (found["id"].to_pylist(), found["key"].to_pylist()) == ([3], [wide_value(3)])


def test_keys_are_written_while_a_large_answer_waits(shared):
    """The first answer is under way long before the second batch is through, and both outgrow every buffer."""
    keys = [pa.record_batch({"name": [name]}) for name in ("heavy", "x" * (100 << 20))]
    asked = {"table": "heavy", "on": ["name"], "columns": ["value"]}
    answer = _calls.run(lambda scope: shared.lake._connection.exchange(asked, keys, scope))
    assert len(answer) == HEAVY_ROWS


def test_many_streams_can_be_open_at_once(shared):
    descriptor = flight.FlightDescriptor.for_command(json.dumps({"table": SMALL[0], "on": "id"}))
    with flight.connect(shared.front.url) as client:
        streams = [client.do_exchange(descriptor, flight.FlightCallOptions(timeout=60)) for _ in range(200)]
        for n, (writer, reader) in enumerate(streams):
            with writer:
                writer.begin(pa.schema({"id": pa.int64()}))
                writer.write_table(pa.table({"id": [n % 100]}))
                assert reader.read_chunk().data["position"].to_pylist() == [n % 100]


def test_options_in_headers_and_long_errors_arrive(shared):
    with flight.connect(shared.front.url) as client:
        options = flight.FlightCallOptions(headers=[(b"query_type", b"read_optimized")])
        rows = client.do_get(flight.Ticket("SELECT * FROM trips"), options).read_all()
    assert_same_rows(rows, HUDI.expected(query_type="read_optimized"))
    with pytest.raises(lakeflight.NotFoundError, match="no table"):
        shared.lake.lookup("订" * 5000, [1])


def test_a_killed_replica_fails_no_call_and_moves_only_its_tables(own):
    homes = {table: own.home(table) for table in SMALL}
    victim, stop = homes[SMALL[0]], threading.Event()

    def look_up(check):
        while not stop.is_set():
            check(SMALL[0])

    def read():
        while not stop.is_set():
            assert len(own.lake.read("wide", columns=["id"]).to_arrow()) == WIDE_ROWS * WIDE_FILES

    with ThreadPoolExecutor() as pool:
        running = [pool.submit(read), *(pool.submit(look_up, check) for check in [own.check, own.check_over_http] * 2)]
        time.sleep(0.3)
        victim.process.kill()
        victim.process.wait()
        time.sleep(0.3)
        stop.set()
    for load in running:
        load.result()
    assert all(own.home(table) == home for table, home in homes.items() if home != victim)


@pytest.mark.parametrize("client", ["python", "command line"])
def test_a_call_that_its_replica_has_begun_is_repeated(own, client):
    """The filter passes no row until the last file, so the replica dies between the schema and the first row."""
    asked = {"columns": ["id"], "filter": "value = 'x' OR (id = 1 AND _file LIKE '%/2.parquet')", "limit": 1}
    with ThreadPoolExecutor() as pool:
        if client == "python":
            call = pool.submit(lambda: own.lake.read("wide", **asked).to_arrow()["id"].to_pylist())
        else:
            flags = ["--columns=id", f"--filter={asked['filter']}", "--limit=1", "--format=csv"]
            call = pool.submit(lambda: [int(n) for n in own.command("read", "wide", *flags).split()[1:]])
        while not (busy := [r for r in own.replicas if r.metric("memory_reserved_bytes") > 1 << 20]):
            assert not call.done(), call.result()
        busy[0].process.kill()
        assert call.result() == [1]


def test_a_stream_that_has_given_rows_fails_as_unavailable(own):
    batches = iter(own.lake.read("wide", limit=10**6))
    next(batches)
    for replica in own.replicas:
        replica.process.kill()
    with pytest.raises(lakeflight.UnavailableError):
        list(batches)
    with pytest.raises(lakeflight.UnavailableError, match="no replica answered"):
        own.check(SMALL[0])
    assert own.front.http("/readyz")[0] == 502
    status, text = own.front.http("/v1/lookup", b"{}")
    assert (status, json.loads(text)["error"]["code"]) == (503, "UNAVAILABLE")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGSTOP], ids=["draining", "frozen"])
def test_a_replica_that_is_not_ready_gets_no_call(own, how):
    home = own.home(SMALL[0])
    home.process.send_signal(how)
    while how == signal.SIGTERM and home.http("/readyz")[0] == 200:
        time.sleep(0.01)
    own.replicas.remove(home)
    assert own.calls(partial(own.check_over_http, SMALL[0])) == {own.home(SMALL[0]).host: 1}
