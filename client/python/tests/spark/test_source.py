import functools
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from harness import Case, assert_same_rows
from pyspark.sql import DataFrame, functions

import lakeflight
from lakeflight.spark import lookup_join, read, register

DEMO, TYPES = Case("hudi/demo"), Case("paimon/types_parquet")


def fetched(frame):
    """Runs a query, and returns its rows and how many the server sent."""
    rows = frame.collect()
    scan = frame._jdf.queryExecution().executedPlan().collectLeaves().head()
    return rows, scan.metrics().apply("numOutputRows").value()


def test_javas_rows(spark, lake, case):
    want = case.expected()
    assert_same_rows(read(spark, lake, case.name).toArrow(), want)


def test_every_type_in_a_read_and_in_both_joins(spark, lake):
    want = TYPES.expected()
    for name in ("ts9", "ltz9"):
        cut = pa.array([n if n is None else n // 1000 for n in want[name].cast(pa.int64()).to_pylist()])
        want = want.set_column(
            want.schema.get_field_index(name), name, cut.cast(pa.timestamp("us", want[name].type.tz))
        )
    rows = want.to_pylist()
    for holder in filter(None, [*rows, *(row["row"] for row in rows)]):
        if holder["clock"] is not None:
            holder["clock"] = holder["clock"].isoformat("microseconds")
    frame = read(spark, lake, TYPES.name)
    assert dict(frame.dtypes).items() >= {"ts6": "timestamp_ntz", "ltz6": "timestamp", "clock": "string"}.items()
    got = frame.toArrow()
    want = pa.Table.from_pylist(rows, got.schema)
    assert_same_rows(got, want)
    keys = spark.createDataFrame(want.select(["id"]))
    for on_driver in (True, False):
        assert_same_rows(lookup_join(keys, lake, TYPES.name, on_driver=on_driver).toArrow(), want)


def test_the_server_applies_the_filter_argument(spark, lake):
    want = DEMO.expected().filter(pc.field("fare") > 20)
    rows, sent = fetched(read(spark, lake, DEMO.name, filter="fare > 20", max_staleness=5))
    assert len(rows) == sent == len(want) < len(DEMO.expected())


@pytest.mark.parametrize("pushdown", ["true", "false"])
def test_threads_share_a_frame_whatever_the_pushdown_setting(spark, lake, pushdown):
    cities = DEMO.expected()["city"].to_pylist()
    asked = [*sorted(set(cities)), None]
    trips = read(spark, lake, DEMO.name, columns="city")
    trips.where(trips.city == asked[0]).collect()
    spark.conf.set("spark.sql.python.filterPushdown.enabled", pushdown)
    try:
        with ThreadPoolExecutor(len(asked)) as threads:
            got = list(threads.map(lambda city: fetched(trips.where(trips.city == city) if city else trips), asked))
    finally:
        spark.conf.unset("spark.sql.python.filterPushdown.enabled")
    # No query has narrowed the plan that they share.
    assert [(len(rows), sent) for rows, sent in got] == [(cities.count(c) or len(cities), len(cities)) for c in asked]


def test_queries_of_one_frame_do_not_get_each_others_filters(spark, lake):
    want = DEMO.expected().filter(pc.field("fare") > 10)
    trips = read(spark, lake, DEMO.name, columns=["city", "fare"], filter="fare > 10 -- a comment")
    cities = [trips.where(trips.city == city) for city in ("chennai", "amsterdam")]
    counts = [want["city"].to_pylist().count(city) for city in ("chennai", "amsterdam")]
    assert functools.reduce(DataFrame.union, cities).count() == sum(counts) < len(want)
    assert cities[0].count() == counts[0]
    assert trips.count() == len(want)
    assert trips.union(cities[1]).count() == len(want) + counts[1]


def test_the_format_and_its_options(spark, url):
    register(spark)
    case = Case("paimon/deduplicate")
    reader = spark.read.format("lakeflight").option("url", url).option("timeout", 200)
    frame = reader.option("version", 2).option("columns", "s, id").load(case.name)
    want = case.expected(version="2").select(["s", "id"])
    assert frame.where(frame.id == want["id"][0].as_py()).count() == 1
    assert_same_rows(frame.toArrow(), want)
    assert spark.read.format("lakeflight").load("paimon.empty", url=url).count() == 0
    with pytest.raises(Exception, match="unknown option 'fitler'"):
        reader.option("fitler", "id = 1").load(case.name)
    with pytest.raises(Exception, match="give `columns`, and no schema"):
        spark.read.format("lakeflight").schema("s string").load(case.name, url=url).collect()


def test_a_partition_for_each_endpoint_of_a_pinned_snapshot(spark, binary, tmp_path):
    folder = tmp_path / "t"
    folder.mkdir()
    # An endpoint has about 128 MiB of files.
    pq.write_table(pa.table({"n": [1], "ballast": [bytes(100 << 20)]}), folder / "a.parquet", compression="none")
    for name in "bc":
        (folder / f"{name}.parquet").hardlink_to(folder / "a.parquet")
    with lakeflight.open(folder, index_dir=tmp_path / "indexes") as lake:
        endpoints = len(lake.read("t", columns="n")._endpoints)
        frame = read(spark, lake, "t", columns="n")
        joined = lookup_join(spark.range(1, 3), lake, "t", on="n", left_on="id", columns="n", on_driver=False)
        pq.write_table(pa.table({"n": [2]}), folder / "d.parquet")
        rows = frame.select("n", functions.spark_partition_id()).collect()
        assert [row.n for row in rows] == [row.n for row in joined.collect()] == [1, 1, 1]
        assert len({row[1] for row in rows}) == endpoints > 1
