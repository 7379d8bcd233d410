import datetime
import random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import Case, assert_same_rows

import lakeflight
from lakeflight import _keys

DEMO, COMPOSITE = Case("hudi/demo"), Case("hudi/v9_mor_composite_key")
IDS = ["trip-003", "trip-007", None, "trip-001", "trip-003"]  # trip-007 was deleted


def test_lookup_gives_javas_rows(lake, case):
    want = case.expected()
    got = lake.lookup(case.name, want.select(case.on), on=case.on, columns="*")
    assert_same_rows(got.drop_columns(["key", "file", "position"]), want)


@pytest.mark.parametrize(
    "keys",
    [
        IDS,
        tuple(IDS),
        set(IDS),
        iter(IDS),
        {"id": IDS, "other": IDS},
        [{"id": key} for key in IDS],
        [key or float("nan") for key in IDS],
        np.array(IDS, dtype=object),
        np.array([key or "" for key in IDS]),
        pd.Series(IDS),
        pd.Series(IDS, dtype=object),
        pd.Series(IDS, dtype="category"),
        pd.Index(IDS),
        pd.Series(IDS).unique(),
        pd.DataFrame({"any": IDS}, index=[9, 7, 5, 3, 1]),
        pd.DataFrame({"no_arrow_type": [object()] * 5, "id": IDS}),
        pl.Series(IDS),
        pl.Series(IDS, dtype=pl.Categorical),
        pl.DataFrame({"n": range(5), "id": IDS}),
        pa.array(IDS).dictionary_encode(),
        pa.array(IDS, pa.string_view()),
        pa.chunked_array([IDS[:2], IDS[2:]]),
        pa.table({"n": range(5), "id": IDS}),
        pa.record_batch({"id": IDS}),
        pa.table({"n": range(5), "id": IDS}).to_reader(2),
    ],
    ids=lambda keys: type(keys).__name__,
)
def test_forms_of_keys(lake, keys):
    assert sorted(lake.lookup(DEMO.name, keys)["key"].to_pylist()) == ["trip-001", "trip-003"]


def test_one_key_and_none(lake):
    assert lake.lookup(DEMO.name, "trip-001", columns="rider").select(["key", "rider"]).to_pylist() == [
        {"key": "trip-001", "rider": "Ada"}
    ]
    for one in (1, np.int64(1), pa.scalar(1), [np.int16(1)], pd.Series([1, None])):
        assert lake.lookup("paimon.deduplicate", one)["key"].to_pylist() == [1]
    for none in ([], [None], np.array([], dtype=str), pd.Series([], dtype=object), pa.chunked_array([], pa.string())):
        got = lake.lookup(DEMO.name, none, columns="fare")
        assert (len(got), got.column_names) == (0, ["key", "file", "position", "fare"])
    assert len(lake.lookup(COMPOSITE.name, [])) == 0


def test_composite_keys(lake):
    want = COMPOSITE.expected().select(["name", "n"]).drop_null().slice(1, 2)
    pairs = [tuple(row.values()) for row in want.to_pylist()]
    for keys in (
        [*pairs, None, ("nobody", 1)],
        want.select(["n", "name"]),
        want.rename_columns(["a", "b"]),
        want.to_struct_array(),
        pd.MultiIndex.from_tuples(pairs),
        np.array(pairs, dtype=object),
    ):
        assert_same_rows(lake.lookup(COMPOSITE.name, keys, columns=["name", "n"]).select(["name", "n"]), want)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ([("a", 1), ("b",)], "2 values"),
        ([("a", 1), "b"], "2 values"),
        (pd.DataFrame({"n": [1], "label": ["a"]}), r"must have the columns \['name', 'n'\]"),
        ({"name": ["a"], "n": [1, 2]}, "differ in length"),
        (["a", 1], "cannot take keys"),
        (object(), "cannot take keys"),
        (pl.LazyFrame({"n": [1]}), "the lookup is on 2"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_bad_keys(lake, keys, words):
    with pytest.raises(lakeflight.InvalidArgumentError, match=words):
        lake.lookup(COMPOSITE.name, keys)


def test_a_version_is_reported_and_taken(lake):
    old = "20261225094005647"
    got = lake.lookup(DEMO.name, IDS, version=int(old))
    assert "trip-007" in got["key"].to_pylist()
    assert got.schema.metadata[b"lakeflight.version"] == old.encode()
    as_of = "2026-12-25T14:38:32.581000+02:00"
    changes = Case("hudi/v9_mor_changes")
    got = lake.read(changes.name, as_of=datetime.datetime.fromisoformat(as_of)).to_arrow()
    assert_same_rows(got, changes.expected(as_of=as_of))


def test_more_keys_than_any_buffer_holds(binary, tmp_path):
    count = 700_000
    pq.write_table(pa.table({"key": np.arange(count), "twice": 2 * np.arange(count)}), tmp_path / "t.parquet")
    keys = np.tile(np.arange(-5, count), 2)
    with lakeflight.open(tmp_path / "t.parquet", index_dir=tmp_path / "indexes") as lake:
        found = lake.lookup("t", keys, on="key", columns="*").sort_by("key")
        assert found.column_names == ["key", "file", "position", "row.key", "twice"]
        assert np.array_equal(found["twice"], 2 * np.arange(count))
        enriched = lake.enrich(pa.table({"key": keys}), "t", on="key")
        assert np.array_equal(enriched["twice"].fill_null(-1), np.where(keys < 0, -1, 2 * keys))
        # The server's error wins over that of the write which it cuts short.
        with pytest.raises(lakeflight.NotFoundError, match="absent"):
            lake.lookup("absent", keys, on="key")
        with pytest.raises(lakeflight.InvalidArgumentError, match="cannot search"):
            lake.lookup("t", pa.array(keys).cast(pa.string()), on="key")


def test_batches_are_bounded_and_share_no_key(monkeypatch):
    monkeypatch.setattr(_keys, "BATCH_BYTES", 1000)
    texts = [f"{i % 50:0100}" for i in range(200)]
    for column in (texts, pa.array(texts, pa.string_view()), pa.array(texts).dictionary_encode()):
        batches = _keys.batches([column], distinct=True)
        assert max(batch.nbytes for batch in batches) <= 1000
        assert sorted(key for batch in batches for key in batch.column(0).to_pylist()) == texts[:50]
    [zeros] = _keys.batches([[0.0, -0.0, float("nan"), -float("nan")] * 100], distinct=True)
    assert len(zeros) == 2


@pytest.mark.parametrize("make", [pa.table, pa.record_batch, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("on", ["id", "city"])
def test_enrich_is_a_left_join_in_order(lake, make, on, monkeypatch):
    monkeypatch.setattr(_keys, "BATCH_ROWS", 7)
    table = DEMO.expected().to_pylist()
    keys = random.Random(1).choices([row[on] for row in table] + [None, "absent"] * 4, k=40)
    frame = make({"n": list(range(40)), "k": keys})

    got = lake.enrich(frame, DEMO.name, on=on, left_on="k", columns=["rider"])

    assert type(got) is type(frame)
    assert frame.shape == (40, 2)
    rows = [(row["n"], row["k"], row["rider"]) for row in pa.table(got).to_pylist()]
    assert [n for n, _, _ in rows] == sorted(n for n, _, _ in rows)
    want = [
        (n, key, rider)
        for n, key in enumerate(keys)
        for rider in [row["rider"] for row in table if row[on] == key] or [None]
    ]
    assert sorted(rows) == sorted(want)


def test_enrich_keeps_a_pandas_index_and_whole_integers(lake):
    types = Case("hudi/v9_mor_all_types")
    largest = max(types.expected().to_pylist(), key=lambda row: row["i64"] or 0)
    assert largest["i64"] > 2**53
    frame = pd.DataFrame({"id": ["absent", largest["id"]], "text": ["a", "b"]}, index=["x", "x"])
    got = lake.enrich(frame, types.name)
    assert list(got.index) == ["x", "x"]
    assert got["i64"].tolist() == [pd.NA, largest["i64"]]
    assert got["text"].tolist() == ["a", "b"]
    assert "text_right" in got and "id_right" not in got


def test_enrich_of_no_rows_and_of_views(lake):
    assert lake.enrich(pd.DataFrame({"id": []}, dtype=str), DEMO.name, columns="fare").shape == (0, 2)
    views = pa.table(pl.DataFrame({"city": ["chennai"]}))
    assert len(lake.enrich(views, DEMO.name, on="city")) == DEMO.expected()["city"].to_pylist().count("chennai")


def test_enrich_names_its_mistakes(lake):
    with pytest.raises(lakeflight.InvalidArgumentError, match="no column 'id'.*left_on"):
        lake.enrich(pd.DataFrame({"trip": ["a"]}), DEMO.name)
    with pytest.raises(lakeflight.InvalidArgumentError, match="two columns named 'fare_right'"):
        lake.enrich(pd.DataFrame({"id": ["a"], "fare": 1, "fare_right": 2}), DEMO.name)
    with pytest.raises(TypeError, match="not a list"):
        lake.enrich(["a"], DEMO.name)
