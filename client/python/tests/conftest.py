import os
import subprocess

import pytest
from harness import ALL_CASES, ONE_OF_EACH_FORMAT, REPOSITORY, serve

import lakeflight

# These have targets of their own in the Makefile.
collect_ignore = ["install", "spark"]


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    """The path of the program: LAKEFLIGHT_BINARY, or else one built now."""
    if not os.environ.get("LAKEFLIGHT_BINARY"):
        path = tmp_path_factory.mktemp("bin") / "lakeflight"
        subprocess.run(["go", "build", "-o", path, "./cmd/lakeflight"], cwd=REPOSITORY, check=True)
        os.environ["LAKEFLIGHT_BINARY"] = str(path)
    return os.environ["LAKEFLIGHT_BINARY"]


@pytest.fixture(scope="session", autouse=True)
def _cache_home(binary, tmp_path_factory):
    """Keeps the servers of the tests out of the user's own disk cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def url(binary, tmp_path_factory):
    """The URL of a server that has every case. A test that makes an index there drops it."""
    with serve(binary, tmp_path_factory.mktemp("indexes"), *(f"{c.name}={c.location}" for c in ALL_CASES)) as url:
        yield url


@pytest.fixture(params=ONE_OF_EACH_FORMAT, ids=lambda case: case.name)
def case(request):
    return request.param


@pytest.fixture(scope="session")
def lake(url):
    with lakeflight.connect(url) as client:
        yield client
