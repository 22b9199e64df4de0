import os
import subprocess
import sys

import pytest

MODULE = """
from surface_layout.core.arrays import kernel

@kernel
def twice(x):
    return 2 * x
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "kernels.py").write_text(MODULE)

    def run(*prefix):
        script = "from kernels import twice; print(twice(4), twice.stats.cache_hits.total())"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [*prefix, sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    return run


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_written_again(run, tmp_path, suffix):
    assert run() == ["8", "0"]
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:30])
    assert [run(), run()] == [["8", "0"], ["8", "1"]]


def test_a_full_cache_costs_only_time(run):
    assert [run("prlimit", "--fsize=100"), run()] == [["8", "0"], ["8", "0"]]
