"""Whatever is wrong with the cache, the engine is compiled again."""

import os
import subprocess
import sys

import pytest

KERNEL = (
    "import numpy as np, glassnet.engine.statistics as s; "
    "s._summarise.compiled('x', np.ones((2, 9)), np.ones((2, 9)))"
)


def messages(cache, before="", **settings):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)} | settings
    result = subprocess.run(
        [sys.executable, "-c", before + KERNEL], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stderr


def test_a_damaged_cache_is_replaced(tmp_path):
    messages(tmp_path)
    for pattern, damage in [
        ("*.nbi", lambda content: b""),
        ("*.nbc", lambda content: content[:-99]),
        ("*.nbc", lambda content: content[:999] + bytes(999) + content[1998:]),
    ]:
        [path] = tmp_path.rglob(pattern)
        path.write_bytes(damage(path.read_bytes()))
        assert "compiling" in messages(tmp_path)
    assert messages(tmp_path) == ""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on files' size")
def test_a_full_cache_is_done_without(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)); "
    assert "NUMBA_CACHE_DIR" in messages(tmp_path, limit, PYTHONDONTWRITEBYTECODE="1")


def test_each_cpu_has_files_of_its_own(tmp_path):
    messages(tmp_path)
    messages(tmp_path, NUMBA_CPU_NAME="generic")
    assert len(list(tmp_path.rglob("*.nbi"))) == 2
