import json
import signal
import sys
from typing import NamedTuple

import pytest

from glassnet.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def glassnet(capsys, monkeypatch, tmp_path):
    """Run the command in this process, in an empty folder. An exception that would be a traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGINT)

    def run(words, *more):
        monkeypatch.setattr(sys, "argv", ["glassnet", *words.split(), *map(str, more)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Outcome(ending.value.code, *capsys.readouterr())

    yield run
    signal.signal(signal.SIGINT, handler)
