import datetime
import decimal
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import Case, assert_same_rows, python_examples, serve

import lakeflight
from lakeflight.spark import _merge, _paths, lookup_join, merge_targets

DEMO = Case("hudi/demo")


def test_javas_rows(spark, lake, case):
    want = case.expected()
    keys = spark.createDataFrame(want.select(case.on)).distinct().repartition(2)
    got = lookup_join(keys, lake, case.name, on=case.on, on_driver=False)
    assert_same_rows(got.toArrow().select(want.column_names), want)


@pytest.mark.parametrize("how", ["inner", "left"])
@pytest.mark.parametrize("on_driver", [None, False])
def test_a_lookup_join_is_sparks_join(spark, lake, how, on_driver):
    frame = spark.createDataFrame(pa.table({"place": ["chennai", None, "oslo", "chennai"], "FARE": range(4)}))
    got = lookup_join(
        frame, lake, DEMO.name, on="city", left_on="place", columns=["fare", "city"], how=how, on_driver=on_driver
    )
    table = spark.createDataFrame(DEMO.expected().select(["fare", "city"])).withColumnRenamed("fare", "fare_right")
    assert_same_rows(got.toArrow(), frame.join(table, frame.place == table.city, how).toArrow())
    assert got.isLocal() == (on_driver is None)


def test_large_and_empty_frames(spark, lake):
    case = Case("paimon/deduplicate")
    # Spark takes this for small.
    many = spark.range(1).selectExpr("explode(sequence(1, 250000)) AS n").selectExpr("n % 1000 AS id")
    joined = lookup_join(many, lake, case.name, columns="n")
    assert not joined.isLocal()
    assert joined.count() == 250 * len(case.expected())
    for on_driver in (True, False):
        assert lookup_join(many.limit(0), lake, case.name, on_driver=on_driver).collect() == []
    with pytest.raises(lakeflight.InvalidArgumentError, match="no column"):
        lookup_join(many, lake, case.name, columns="absent")


def test_paths_are_spelled_as_spark_spells_them(spark, binary, tmp_path):
    folder = tmp_path / "a b%41 é\u00a0#?[x]{y,z}*+~'" / "t"
    folder.mkdir(parents=True)
    for n in range(3):
        pq.write_table(pa.table({"id": [n]}), folder / f"{n}.parquet")
    with lakeflight.open(folder, index_dir=tmp_path / "indexes") as lake:
        targets = merge_targets(spark.range(1, 9), lake, "t", on="id")
        assert merge_targets(spark.range(5, 9), lake, "t", on="id").condition("t") == "FALSE"
    rows = spark.read.parquet(*targets.paths).select("id", "_metadata.file_path").orderBy("id").collect()
    assert [tuple(row) for row in rows] == list(zip([1, 2], targets.files, strict=True))
    assert _paths.as_uri("s3://bucket/a b%.parquet") == "s3a://bucket/a%20b%25.parquet"


def test_a_merge_opens_no_other_file(spark, binary, tmp_path):
    location = tmp_path / "a b%" / "orders"
    spark.conf.set("spark.sql.catalog.ice.warehouse", str(location.parent))
    rows = "VALUES (1, 'a b', 0), (2, '50% o\\'k', 0), (3, NULL, 0), (4, 'other', 0), (9, 'a b', 0) AS (id, part, n)"
    spark.sql(f"CREATE TABLE ice.orders USING iceberg PARTITIONED BY (part) AS SELECT * FROM {rows}")
    source = spark.sql("VALUES (1), (2), (3), (5) AS (key)")
    source.createOrReplaceTempView("source")
    with lakeflight.open(location, index_dir=tmp_path / "indexes") as lake:
        targets = merge_targets(source, lake, "orders", on="id", left_on="key", by="part")
    assert len(targets.files) == 3
    merge = """MERGE INTO ice.orders t USING source s ON t.id = s.key AND {}
        WHEN MATCHED THEN UPDATE SET n = 1 WHEN NOT MATCHED THEN INSERT (id, part, n) VALUES (s.key, 'new', 2)"""

    other = location / "data/part=other"
    other.rename(tmp_path / "hidden")
    with pytest.raises(Exception, match="part=other"):
        spark.sql(merge.format("TRUE"))
    spark.sql(merge.format(targets.condition("t")))
    (tmp_path / "hidden").rename(other)

    got = spark.sql("SELECT id, n FROM ice.orders ORDER BY id").collect()
    assert [tuple(row) for row in got] == [(1, 1), (2, 1), (3, 1), (4, 0), (5, 2), (9, 0)]


def test_a_condition_holds_for_every_row_found(spark, binary, tmp_path):
    moments = [datetime.datetime(1969, 12, 31, 23, 59, 59, 999999), datetime.datetime(2024, 1, 1), None]
    table = {
        "id": [-(2**63), 2**63 - 1, 0],
        "a.`b": ["\\' ${env:HOME} {x}\n", "é", "other"],
        "d": [decimal.Decimal("-1.50"), decimal.Decimal("12345678901234567890.01"), None],
        "b": [b"", b"\xff", None],
        "flag": [True, None, False],
        "f": [float("nan"), 1.0, 2.0],
        "day": [datetime.date(1969, 1, 1), datetime.date(2024, 2, 29), None],
        "wall": pa.array(moments, pa.timestamp("us")),
        "instant": pa.array(moments, pa.timestamp("us", "UTC")),
    }
    pq.write_table(pa.table(table), tmp_path / "t.parquet")
    frame = spark.read.parquet(str(tmp_path / "t.parquet")).alias("t")
    with lakeflight.open(tmp_path / "t.parquet", index_dir=tmp_path / "indexes") as lake:
        targets = merge_targets(frame.where("id <> 0"), lake, "t", on="id", by=list(table))
    assert sorted(row.id for row in frame.where(targets.condition("t")).select("id").collect()) == table["id"][:2]


def test_ranges_are_joined_and_bounded():
    assert _merge._tests([(1, 9), (2, 3), (9, 10), (12, 12)]) == ["BETWEEN 1 AND 10", "BETWEEN 12 AND 12"]
    many = _merge._tests([(n, n + 1) for n in range(0, 3000, 3)])
    assert len(many) <= 100 and many[0].startswith("BETWEEN 0 ") and many[-1].endswith(" 2998")


def test_the_manual(spark, binary, tmp_path, capsys):
    shutil.copytree(DEMO.location, tmp_path / "orders")
    scope = {"spark": spark}
    with serve(binary, tmp_path / "own", "--demo") as url:
        for example in python_examples("spark.md"):
            exec(example.replace("grpc://127.0.0.1:8815", url).replace("/data/", f"{tmp_path}{os.sep}"), scope)
    printed = capsys.readouterr().out
    assert all(
        text in printed for text in ("Ada", "Jonas", "(`t`.`city` IN ('amsterdam')) AND (`t`.`id` IN ('trip-001'))")
    )
    assert scope["state"].state == "ready"


def test_keys_are_matched_by_name_and_a_join_may_follow_the_table(spark, binary, tmp_path):
    folder = tmp_path / "t"
    folder.mkdir()
    pq.write_table(pa.table({"key1": [1, 2], "key0": [2, 1], "v": ["there", "back"]}), folder / "a.parquet")
    frame = spark.createDataFrame(pa.table({"KEY0": [2, 4], "KEY1": [1, 3]}))
    with lakeflight.open(folder, index_dir=tmp_path / "indexes") as lake:
        pinned, following = (
            lookup_join(frame, lake, "t", on=["key1", "key0"], on_driver=False, follow=f) for f in (False, True)
        )
        pq.write_table(pa.table({"key1": [3], "key0": [4], "v": ["new"]}), folder / "b.parquet")
        assert [row.v for row in pinned.collect()] == ["there"]
        assert sorted(row.v for row in following.collect()) == ["new", "there"]
