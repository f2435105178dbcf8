import subprocess
import sys

import pytest

# The other thread never ends, so only Ctrl-C can end the wait.
PROGRAM = """
import os, signal, threading
from concurrent.futures import Future
signal.signal(signal.SIGINT, lambda *_: os._exit(7))
import polars
from glassnet.engine.waiting import result_of
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
result_of(Future())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_a_wait_after_polars_is_imported():
    assert subprocess.run([sys.executable, "-c", PROGRAM], timeout=60, check=False).returncode == 7
