"""The header for load balancers, and second tries, against a mock whose calls fail on demand."""

import json
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import flight

import lakeflight

ROUTES = json.loads((Path(__file__).parents[2] / "testkit/routes.json").read_text())
ROWS = pa.table({"key": [1], "file": ["f"], "position": [0]}, metadata={"lakeflight.version": "1"})
INDEX = {"on": ["id"], "state": "ready", "version": "1", "files_indexed": 1, "files_total": 1, "bytes": 1}
TABLE = {"format": "parquet", "version": "1", "key": ["id"], "indexes": [], "versions": [], "build_seconds": 0}
RESET = flight.FlightInternalError("Received RST_STREAM with error code 2")

CALLS = {
    "lookup": lambda lake, table: lake.lookup(table, [1]),
    "describe": lambda lake, table: lake.describe(table),
    "plan": lambda lake, table: lake.read(table),
    "create_index": lambda lake, table: lake.create_index(table, progress=False),
    "sync_index": lambda lake, table: lake.sync_index(table, progress=False),
}


class Headers(flight.ServerMiddlewareFactory):
    def __init__(self):
        self.routes = []

    def start_call(self, info, headers):
        self.routes.append(",".join(headers.get("lakeflight-route", [])))


class Mock(flight.FlightServerBase):
    """Its next calls end with `failures`, after they have sent any rows."""

    def __init__(self):
        headers = Headers()
        super().__init__("grpc://127.0.0.1:0", middleware={"headers": headers})
        self.url, self.routes, self.failures = f"grpc://127.0.0.1:{self.port}", headers.routes, []

    def fail(self):
        if self.failures:
            raise self.failures.pop(0)

    def get_schema(self, context, descriptor):
        self.fail()
        return flight.SchemaResult(ROWS.schema)

    def get_flight_info(self, context, descriptor):
        self.fail()
        endpoint = flight.FlightEndpoint("ticket", [], app_metadata='{"route": "t/1.0"}')
        return flight.FlightInfo(ROWS.schema, descriptor, [endpoint], -1, -1)

    def do_get(self, context, ticket):
        def batches():
            yield ROWS
            self.fail()

        return flight.GeneratorStream(ROWS.schema, batches())

    def do_exchange(self, context, descriptor, reader, writer):
        reader.read_all()
        writer.begin(ROWS.schema)
        writer.write_table(ROWS)
        self.fail()

    def do_action(self, context, action):
        yield json.dumps({"progress": {"done": 1, "total": 2}}).encode()
        self.fail()
        yield json.dumps(INDEX | TABLE).encode()


@pytest.fixture
def mock():
    with Mock() as server:
        yield server


def test_every_call_names_its_table_as_the_other_clients_do(mock):
    lake = lakeflight.connect(mock.url)
    for case in ROUTES:
        mock.routes.clear()
        for call in CALLS.values():
            call(lake, case["table"])
        lake.drop_index(case["table"])
        assert set(mock.routes) == {case["route"]}


@pytest.mark.parametrize("failure", [RESET, flight.FlightUnavailableError("gone")], ids=["reset", "unavailable"])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_call_outlives_its_server(mock, call, failure):
    mock.failures = [failure]
    call(lakeflight.connect(mock.url), "t")
    assert not mock.failures


def test_an_endpoint_is_repeated_unless_its_rows_are_out(mock):
    read = lakeflight.connect(mock.url).read("t")
    mock.failures = [RESET]
    assert read.to_arrow() == ROWS
    mock.failures = [RESET]
    with pytest.raises(lakeflight.UnavailableError):
        list(read)
    assert mock.routes == ["t", "t/1.0", "t/1.0", "t/1.0"]


def test_tries_end(mock):
    for timeout, call, tries in [(None, "describe", 3), (0.5, "describe", 2), (None, "drop_index", 1)]:
        mock.routes.clear()
        mock.failures = [RESET] * 5
        with pytest.raises((lakeflight.UnavailableError, lakeflight.DeadlineExceededError)):
            getattr(lakeflight.connect(mock.url, timeout=timeout), call)("t")
        assert len(mock.routes) <= tries if timeout else len(mock.routes) == tries


def test_a_failure_that_the_server_reports_is_not_repeated(mock):
    mock.failures = [flight.FlightUnavailableError("storage failed", b"\x08\x0e")]
    with pytest.raises(lakeflight.UnavailableError, match="storage failed"):
        lakeflight.connect(mock.url).lookup("t", [1])
    assert mock.routes == ["t"]
