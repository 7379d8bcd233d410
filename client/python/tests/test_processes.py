"""Clients in other processes."""

import multiprocessing
import operator
import os
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

from harness import CLIENT_ENV, Case, assert_same_rows

import lakeflight

DEMO = Case("hudi/demo")

FORKS = """
import os, sys, lakeflight
url = sys.argv[1]
lake = lakeflight.connect(url)

def in_child(call):
    if not (child := os.fork()):
        try:
            call()
            print("worked")
        except lakeflight.Error as error:
            print("spawn" if "spawn" in str(error) else error)
        lake.close()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0

in_child(lake.tables)
read = lake.read("hudi.demo")
for call in (lake.tables, read.to_arrow, lambda: lakeflight.connect(url), lambda: lakeflight.open(demo=True)):
    in_child(call)
print(len(read.to_arrow()))
"""


def test_a_forked_child_works_or_names_spawn(url):
    command = [sys.executable, "-c", FORKS, url]
    done = subprocess.run(command, env=os.environ | CLIENT_ENV, stdout=subprocess.PIPE, text=True, check=True)
    assert done.stdout.split() == ["worked", *["spawn"] * 4, str(len(DEMO.expected()))]


def test_a_client_and_a_read_can_be_pickled(binary):
    with lakeflight.open(demo=True) as lake:
        read = lake.read("trips")
        pickle.loads(pickle.dumps(lake)).close()  # which leaves the server running
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            assert pool.submit(operator.methodcaller("tables"), lake).result() == ["trips"]
            assert_same_rows(pool.submit(operator.methodcaller("to_arrow"), read).result(), DEMO.expected())
