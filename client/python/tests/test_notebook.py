"""Index calls, displays, the example notebook and the manual."""

import io
from html.parser import HTMLParser

import nbclient
import nbformat
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import CLIENT_ENV, REPOSITORY, python_examples

import lakeflight

pytestmark = pytest.mark.usefixtures("binary")


def test_index_calls(capfd, monkeypatch):
    with lakeflight.open(demo=True) as lake:
        reports = []
        state = lake.create_index("trips", "rider", progress=lambda done, total: reports.append((done, total)))
        assert (state.on, state.state, state.files_indexed) == (["rider"], "ready", state.files_total)
        assert reports and all(0 < done <= total for done, total in reports)
        assert len(lake.lookup("trips", "Ada", on="rider", require_index=True)) > 0
        assert lake.sync_index("trips", "rider").state == "ready"
        assert (state.include, lake.create_index("trips", "rider", include="*").include) == ([], ["*"])
        assert lake.sync_index("trips", "rider").include == ["*"]
        assert lake.sync_index("trips", "rider", include=[]).include == []
        info = lake.describe("trips")
        assert (info.format, info.key, [index.on for index in info.indexes]) == ("hudi", ["id"], [["rider"]])
        lake.drop_index("trips", "rider")
        with pytest.raises(lakeflight.NotFoundError):
            lake.sync_index("trips", "rider")
        assert capfd.readouterr() == ("", "")

        class Terminal(io.StringIO):
            def isatty(self):
                return True

        monkeypatch.setattr("sys.stderr", terminal := Terminal())
        lake.create_index("trips")
        assert "Indexing 'trips': " in terminal.getvalue()


class Page(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text(tmp_path):
    name, column, value = "<u>t&amp;", '<img src="x">', "<script>alert(1)</script>"
    pq.write_table(pa.table({column: [value, None], "nested": [{"<b>": "<b>"}, None]}), tmp_path / f"{name}.parquet")
    with lakeflight.open(tmp_path / f"{name}.parquet", index_dir=tmp_path / "indexes") as lake:
        state = lake.create_index(name, column)
        for shown, texts in (
            (lake.tables(), [name]),
            (state, [column, "ready"]),
            (lake.describe(name), [name, column, "<b>", "ready"]),
            (lake.read(name), [name, column, value, "<b>"]),
        ):
            page = Page(shown)
            assert page.tags <= {"table", "caption", "thead", "tbody", "tr", "th", "td", "i"}
            assert all(text in page.text for text in texts)


def test_tables_of_every_type_and_refused_ones_display(lake):
    assert "10 of its rows" in Page(lake.read("paimon.types_parquet")).text
    assert "all of its rows" in Page(lake.read("paimon.types_parquet", limit=3)).text
    assert "No index" in Page(lake.describe("hudi.v9_mor_custom_payload")).text


def test_the_example_notebook(tmp_path, monkeypatch):
    for name, value in (CLIENT_ENV | {"IPYTHONDIR": str(tmp_path), "JUPYTER_DATA_DIR": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    notebook = nbformat.read(REPOSITORY / "client/python/example.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, startup_timeout=200)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    assert any(output.output_type == "display_data" for output in outputs), "there was no progress bar"
    shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert all(text in shown for text in ("trips: hudi", "ready", "18.25", "san_francisco"))


def test_the_manual(url, capsys):
    scope = {}
    for example in python_examples("python.md"):
        exec(example.replace("grpc://127.0.0.1:8815", url), scope)
    assert "Ada" in capsys.readouterr().out
    assert scope["enriched"]["rider"].isna().tolist() == [False, True, False]
