"""The disk cache of kernels, seen from fresh processes."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import numpy as np
from knnbatch.search.compiled import allocating_kernel

@allocating_kernel
def ones(count):
    return np.ones(count)

print(ones(3).sum(), sum(ones.stats.cache_hits.values()))
"""


def run(folder):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment.update(XDG_CACHE_HOME=str(folder / "home"), HOME=str(folder / "home"))
    return subprocess.check_output(
        [sys.executable, folder / "program.py"], env=environment, text=True
    ).split()


@pytest.mark.parametrize(("blocked", "hits"), [(["__pycache__"], "1"), (["__pycache__", "home"], "0")])
def test_kernels_run_where_their_folder_cannot_be_written(tmp_path, blocked, hits):
    (tmp_path / "program.py").write_text(PROGRAM)
    for name in blocked:  # A file in a folder's place stops even root.
        (tmp_path / name).touch()
    assert [run(tmp_path), run(tmp_path)] == [["3.0", "0"], ["3.0", hits]]
