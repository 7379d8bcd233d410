import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakeflight
from lakeflight import _keys


@pytest.fixture
def growing(binary, tmp_path):
    """A client, and a function that adds a row to its table."""
    folder = tmp_path / "t"
    folder.mkdir()

    def add(n):
        pq.write_table(pa.table({"n": [n], "v": [n]}), folder / f"{n}.parquet")

    add(0)
    with lakeflight.open(folder, index_dir=tmp_path / "indexes", flags=["--background-sync=false"]) as lake:
        yield lake, add


@pytest.mark.parametrize("bound", ["1h", 3600, datetime.timedelta(hours=1)])
def test_max_staleness_spares_the_check(growing, bound):
    lake, add = growing
    assert len(lake.lookup("t", [0, 1], on="n")) == 1
    add(1)
    assert len(lake.lookup("t", [0, 1], on="n", max_staleness=bound)) == 1
    assert len(lake.read("t", max_staleness=bound).to_arrow()) == 1
    assert len(lake.lookup("t", [0, 1], on="n")) == 2


@pytest.mark.parametrize("follow", [False, True])
def test_the_batches_of_a_lookup_share_a_snapshot_unless_it_follows(growing, monkeypatch, follow):
    lake, add = growing
    split = _keys.batches

    class Committing(list):
        """The client takes the third batch once the first has been answered."""

        def __getitem__(self, at):
            return super().__getitem__(at) if isinstance(at, int) else self.rest()

        def rest(self):
            yield self[1]
            add(2)
            yield self[2]

    monkeypatch.setattr(_keys, "BATCH_ROWS", 1)
    monkeypatch.setattr(
        _keys, "batches", lambda *args, **named: Committing(split(*args, **named | {"distinct": False}))
    )
    got = lake.lookup("t", [0, 1, 2], on="n", follow=follow)
    assert got["key"].to_pylist() == ([0, 2] if follow else [0])
    assert (got.schema.metadata[b"lakeflight.version"].decode() == lake.describe("t").version) == follow
