"""Keys as pandas, Polars and plain Python hold them."""

import collections
import datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakeflight

DAYS = [datetime.date(1969, 12, 31), datetime.date(2024, 3, 4)]
INSTANT = pd.Timestamp("2024-03-04 09:30:00.000001")
EDGE = ["src", "dst"]


@pytest.fixture(scope="module")
def edges(binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("edges")
    table = {
        "src": [1, 2],
        "dst": [2, 1],
        "key1": [1, 2],
        "key0": [2, 1],
        "name": ["there", "back"],
        "day": DAYS,
        "midnight": pa.array(DAYS).cast(pa.timestamp("us")),
        "at": pa.array([INSTANT.value, INSTANT.value + 1], pa.timestamp("ns")),
    }
    pq.write_table(pa.table(table), folder / "t.parquet")
    with lakeflight.open(folder / "t.parquet", index_dir=folder / "indexes") as lake:
        yield lake


def found(lake, keys, on):
    return lake.lookup("t", keys, on=on, columns="name")["name"].to_pylist()


@pytest.mark.parametrize(
    "keys",
    [
        pd.DataFrame({"DST": [2], "SRC": [1]}),
        pd.DataFrame({"Dst": [2], "other": [2], "src": [1]}),
        pd.DataFrame({"dst": [2], "src": [1]}).set_index("src"),
        pd.DataFrame({"dst": [2], "src": [1]}).set_index(["dst", "src"]),
        pd.DataFrame({"a": [1], "b": [2]}, index=pd.Index([7], name="row")),
        pd.MultiIndex.from_tuples([(2, 1)], names=["DST", "SRC"]),
        pl.LazyFrame({"DST": [2], "SRC": [1]}),
        pa.table({"DST": [2], "SRC": [1]}),
        pa.table({"key0": [1], "key1": [2]}),
        [collections.namedtuple("Edge", "dst src")(2, 1)],
        collections.namedtuple("Edge", "dst src")(2, 1),
        [{"DST": 2, "SRC": 1}],
        {"DST": 2, "SRC": 1},
        (1, 2),
    ],
    ids=lambda keys: type(keys).__name__,
)
def test_columns_are_matched_by_name_and_else_by_position(edges, keys):
    assert found(edges, keys, EDGE) == ["there"]


def test_the_server_is_sent_no_name_that_misleads_it(edges):
    assert found(edges, [(1, 2)], ["key1", "key0"]) == ["there"]
    frame = pa.table({"src": [2], "dst": [1]})
    assert edges.enrich(frame, "t", on=EDGE, left_on=["dst", "src"], columns="name")["name"].to_pylist() == ["there"]


def test_names_that_fit_in_part_or_twice_are_refused(edges):
    with pytest.raises(lakeflight.InvalidArgumentError, match="'dst' fits by name, so all must, and none is 'src'"):
        found(edges, {"DST": [2], "other": [1]}, EDGE)
    with pytest.raises(lakeflight.InvalidArgumentError, match="all fit 'src'"):
        found(edges, {"SRC": [2], "Src": [1], "dst": [2]}, EDGE)


def test_a_tuple_is_several_keys_of_one_column(edges):
    assert sorted(found(edges, (1, 2), "src")) == ["back", "there"]


def test_a_key_in_the_index_wins_over_a_lone_column(edges):
    frame = pd.DataFrame({"weight": [2]}, index=pd.Index([1], name="SRC"))
    assert found(edges, frame, "src") == ["there"]
    got = edges.enrich(frame, "t", on="Src")
    assert (got.index.equals(frame.index), got["name"].tolist(), "src" in got) == (True, ["there"], False)


def test_enrich_keeps_a_lazy_frame_lazy(edges):
    got = edges.enrich(pl.LazyFrame({"DST": [2, 9], "SRC": [1, 9]}), "t", on=EDGE, columns="name")
    assert got.collect()["name"].to_list() == ["there", None]


def test_midnights_and_dates_find_each_other(edges):
    frame = pd.DataFrame({"src": [2, 1, 1], "day": pd.to_datetime(["2024-03-04", None, "1969-12-31"])})
    for on in ("day", ["day", "src"]):
        got = edges.enrich(frame, "t", on=on, columns="name")
        assert got["name"].fillna("").tolist() == ["back", "", "there"]
    assert found(edges, datetime.datetime(2024, 3, 4), "day") == found(edges, DAYS[1], "midnight") == ["back"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (pd.to_datetime(["2024-03-04 10:00"]), "2024-03-04 10:00.* has a time of day"),
        (pd.to_datetime(["2024-03-04"]).tz_localize("Europe/Berlin"), "depends on the zone"),
        ([DAYS[0], datetime.datetime(2024, 3, 4, 10)], "mix dates"),
        ([datetime.datetime(2024, 3, 4), datetime.datetime(2024, 3, 4, tzinfo=datetime.timezone.utc)], "mix dates"),
    ],
)
def test_times_that_are_no_one_day_are_refused(edges, keys, words):
    with pytest.raises(lakeflight.InvalidArgumentError, match=words):
        found(edges, keys, "day")


def test_nanoseconds_are_kept(edges):
    later = INSTANT + pd.Timedelta(1, "ns")
    for keys in (later, [later, pd.NaT], pd.Series([later], dtype=object)):
        assert found(edges, keys, "at") == ["back"]


def test_a_column_with_no_value_matches_nothing(edges):
    got = edges.enrich(pd.DataFrame({"name": [float("nan")]}), "t", on="name", columns="src")
    assert got["src"].isna().tolist() == [True]


@pytest.mark.parametrize(
    "as_of", ["2026-12-30", datetime.date(2026, 12, 30), datetime.datetime(2026, 12, 30), "2026-12-30 10:00:00"]
)
def test_as_of_without_a_time_or_a_zone_is_ambiguous(edges, as_of):
    with pytest.raises(lakeflight.InvalidArgumentError, match="is ambiguous"):
        edges.read("t", as_of=as_of)
