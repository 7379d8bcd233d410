"""Flight SQL, through the ADBC driver."""

import datetime
import re
from collections import Counter
from contextlib import contextmanager

import adbc_driver_flightsql.dbapi as flightsql
import pyarrow
import pyarrow.compute as pc
import pyarrow.parquet
import pytest
from harness import ALL_CASES, REPOSITORY, Case, assert_same_rows, python_examples, serve

DEMO = Case("hudi/demo")
ALL_TYPES = Case("hudi/v9_mor_all_types")
each_format = pytest.mark.parametrize(
    "case",
    [DEMO, Case("paimon/deduplicate"), Case("iceberg/equality_deletes"), Case("delta/mapping_id")],
    ids=lambda case: case.name,
)


@contextmanager
def cursor_of(url, **options):
    with flightsql.connect(url, options, autocommit=True) as connection, connection.cursor() as cursor:
        yield cursor


@pytest.fixture
def cursor(url):
    with cursor_of(url) as cursor:
        yield cursor


def fetch(cursor, statement, parameters=None):
    cursor.execute(statement, parameters)
    return cursor.fetch_arrow_table()


def quoted(names):
    return ", ".join(f'"{name}"' for name in names)


def java_rows(case):
    rows = case.expected()
    return rows.select([name for name in rows.column_names if name not in ("_file", "_position")])


@each_format
def test_rows_of_each_format(cursor, case):
    want = java_rows(case)
    assert want.num_rows
    assert_same_rows(fetch(cursor, f"SELECT * FROM {case.name}").select(want.column_names), want)
    assert_same_rows(fetch(cursor, f"SELECT {quoted(want.column_names)} FROM {case.name} t;"), want)
    assert fetch(cursor, f"SELECT count(*) AS n FROM {case.name}").to_pylist() == [{"n": want.num_rows}]


@each_format
def test_a_batch_of_keys_in_each_format(cursor, case):
    rows = java_rows(case)
    keys = rows.select(case.on).drop_null().group_by(case.on).aggregate([]).slice(1)
    wanted = {tuple(key.values()) for key in keys.to_pylist()}
    want = rows.filter([tuple(row.values()) in wanted for row in rows.select(case.on).to_pylist()])
    assert 0 < want.num_rows < rows.num_rows
    where = " AND ".join(f'"{name}" = ?' for name in case.on)
    assert_same_rows(fetch(cursor, f"SELECT {quoted(rows.column_names)} FROM {case.name} WHERE {where}", keys), want)


def test_each_type_as_a_parameter(cursor):
    rows = ALL_TYPES.expected()
    scalars = [field.name for field in rows.schema if not pyarrow.types.is_nested(field.type)]
    assert len(scalars) > 8
    for name in scalars:
        values = rows[name].drop_null().unique()
        statement = f'SELECT "{name}" FROM {ALL_TYPES.name} WHERE "{name}" = ?'
        # Both zeros are one value in SQL, so each finds the other's rows too.
        for keys in values[:1], values:
            got = fetch(cursor, statement, pyarrow.record_batch([keys], ["key"]))[name].to_pylist()
            stored = rows[name].drop_null().to_pylist()
            want = [v for key in keys.to_pylist() for v in stored if v == key or repr(v) == repr(key) == "nan"]
            assert Counter(map(repr, got)) == Counter(map(repr, want)), name


def test_python_values_as_parameters(cursor):
    since = datetime.datetime(2025, 3, 1, 9, tzinfo=datetime.timezone.utc)
    want = DEMO.expected().filter((pc.field("updated_at") >= since) & (pc.field("fare") > 10)).select(["id"])
    statement = "SELECT id FROM hudi.demo WHERE updated_at >= ? AND fare > ? AND rider <> ? LIMIT ?"
    assert_same_rows(fetch(cursor, statement, (since, 10, "' OR 1=1 --", 100)), want)
    assert fetch(cursor, statement, (since, 10, "x", 2)).num_rows == 2
    assert fetch(cursor, statement, (since, None, "x", 100)).num_rows == 0


def test_a_hundred_thousand_keys(binary, tmp_path):
    ids = [f"{i:08}-0000-4000-8000-000000000000" for i in range(150_000)]
    table = pyarrow.table({"id": ids, "n": range(len(ids))})
    pyarrow.parquet.write_table(table, tmp_path / "big.parquet")
    keys = pyarrow.table({"id": [*ids[50_001:], "absent"]})
    with serve(binary, tmp_path / "indexes", tmp_path / "big.parquet") as url, cursor_of(url) as cursor:
        got = fetch(cursor, "SELECT * FROM big WHERE id = ?", keys.to_reader(30_000))
    assert got.sort_by("n").equals(table.slice(50_001))


@pytest.mark.parametrize("tail", ["WHERE 1=0", "LIMIT 0", "WHERE city = 'nowhere'"])
def test_an_empty_result_has_its_columns(cursor, tail):
    got = fetch(cursor, f"SELECT id AS trip, fare FROM hudi.demo {tail}")
    assert (got.num_rows, got.column_names, got.schema.types) == (
        0,
        ["trip", "fare"],
        [pyarrow.utf8(), pyarrow.float64()],
    )


def test_partitions_are_read_on_another_connection(url, cursor):
    partitions, _ = cursor.adbc_execute_partitions("SELECT id AS trip FROM hudi.demo WHERE fare > ?", (20,))
    cursor.close()
    with cursor_of(url) as other:
        parts = [other.adbc_read_partition(partition) or other.fetch_arrow_table() for partition in partitions]
    want = DEMO.expected().filter(pc.field("fare") > 20).select(["id"]).rename_columns(["trip"])
    assert_same_rows(pyarrow.concat_tables(parts), want)


def test_options_as_headers(url):
    options = {
        f"adbc.flight.sql.rpc.call_header.{n}": v for n, v in [("query_type", "read_optimized"), ("schema", "hudi")]
    }
    with cursor_of(url, **options) as cursor:
        assert cursor.connection.adbc_current_db_schema == "hudi"
        want = DEMO.expected(query_type="read_optimized").select(["id", "fare"])
        assert_same_rows(fetch(cursor, "SELECT id, fare FROM demo"), want)
        with pytest.raises(flightsql.Error, match="query_type"):
            cursor.connection.adbc_connection.set_options(**{"adbc.flight.sql.session.option.query_type": "fast"})


def test_no_statement_runs_without_a_session_option_that_was_set(url):
    def read_optimized(cookies, **options):
        """How many of three statements ran."""
        ran = 0
        with cursor_of(url, **{"adbc.flight.sql.rpc.with_cookie_middleware": cookies}, **options) as cursor:
            option = {"adbc.flight.sql.session.option.query_type": "read_optimized"}
            cursor.connection.adbc_connection.set_options(**option)
            for n in range(3):
                try:
                    got = fetch(cursor, f"SELECT id, fare FROM hudi.demo -- {n}")
                except flightsql.Error as error:
                    assert "did not send their cookie" in str(error)
                    continue
                assert_same_rows(got, DEMO.expected(query_type="read_optimized").select(["id", "fare"]))
                ran += 1
        return ran

    proxied = {"adbc.flight.sql.rpc.call_header.x-forwarded-for": "127.0.0.1"}
    assert read_optimized("false") == 0
    assert read_optimized("true") > 0  # The driver stores a cookie late now and then.
    assert read_optimized("true", **proxied) > 0
    with pytest.raises(flightsql.Error, match="behind a proxy"):
        read_optimized("false", **proxied)


def test_a_batch_of_parameters_is_matched_by_name(binary, tmp_path):
    edges = pyarrow.table({"src": [1, 2], "dst": [2, 1], "v": [12, 21]})
    pyarrow.parquet.write_table(edges, tmp_path / "edges.parquet")
    with serve(binary, tmp_path / "indexes", tmp_path / "edges.parquet") as url, cursor_of(url) as cursor:

        def found(**columns):
            statement = "SELECT v FROM edges WHERE src = ? AND dst = ? AND v > ?"
            return fetch(cursor, statement, pyarrow.record_batch(columns))["v"].to_pylist()

        assert found(DST=[2], src=[1], v=[0]) == found(a=[1], b=[2], c=[0]) == found(src=[1], b=[2], c=[0]) == [12]
        with pytest.raises(flightsql.Error, match='"dst" fits one'):
            found(dst=[2], b=[1], c=[0])


def test_browsing(cursor):
    connection = cursor.connection
    assert connection.adbc_get_info()["vendor_name"] == "lakeflight"
    assert connection.adbc_get_table_types() == ["TABLE"]
    [catalog] = connection.adbc_get_objects(depth="all").read_all().to_pylist()
    columns = {
        f"{schema['db_schema_name']}.{table['table_name']}": [c["column_name"] for c in table["table_columns"] or []]
        for schema in catalog["catalog_db_schemas"]
        for table in schema["db_schema_tables"]
    }
    assert sorted(columns) == sorted(case.name for case in ALL_CASES)  # some of which are refused
    want = DEMO.expected().schema
    assert columns[DEMO.name] == want.names
    assert connection.adbc_get_table_schema("demo", db_schema_filter="hudi").types == want.types
    assert cursor.adbc_execute_schema("SELECT fare AS f FROM hudi.demo").names == ["f"]


def test_errors(cursor):
    with pytest.raises(flightsql.ProgrammingError, match='at 1:12.*the nearest is "fare"'):
        cursor.execute("SELECT id, fair FROM hudi.demo")
    with pytest.raises(flightsql.ProgrammingError, match="a join .* do it in the client"):
        cursor.execute("SELECT * FROM hudi.demo a JOIN hudi.demo b ON a.id = b.id")
    with pytest.raises(flightsql.ProgrammingError, match="pass one Arrow batch to execute"):
        cursor.executemany("SELECT * FROM hudi.demo WHERE id = ?", [("trip-001",), ("trip-002",)])


def test_the_manual(binary, tmp_path):
    page = (REPOSITORY / "docs" / "sql.md").read_text()
    rows, names = DEMO.expected(), {}
    with serve(binary, tmp_path, "--demo") as url, cursor_of(url) as cursor:
        for example in python_examples("sql.md"):
            exec(example.replace("grpc://127.0.0.1:8815", url), names)
        statements = "".join(re.findall(r"^```sql\n(.*?)^```", page, re.DOTALL | re.MULTILINE)).splitlines()
        assert len(statements) > 10
        for statement in statements:
            is_update = statement.startswith(("CREATE", "REFRESH", "DROP"))
            assert (fetch(cursor, statement).num_rows == 0) == is_update, statement
        assert fetch(cursor, "SHOW INDEXES").num_rows == 0
        with pytest.raises(flightsql.ProgrammingError, match=re.escape(re.search("^SQL at .*", page, re.MULTILINE)[0])):
            cursor.execute("SELECT id, fair FROM trips")
    chennai = rows.filter((pc.field("city") == "chennai") & (pc.field("fare") > 20))
    assert_same_rows(names["fares"], chennai.select(["id", "fare"]))
    assert_same_rows(
        names["riders"], rows.filter(pc.field("id").isin(["trip-001", "trip-002"])).select(["id", "rider"])
    )
    assert_same_rows(names["optimized"], DEMO.expected(query_type="read_optimized").select(["id", "fare"]))
