"""Running the commands in this process, and reading what they write."""

import base64
import io
import json
import re
from contextlib import redirect_stderr, redirect_stdout
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import polars as pl

import glassnet
from glassnet.cli.app import app

PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"


class Printed(NamedTuple):
    out: str
    err: str

    @property
    def data(self):
        return json.loads(self.out)


def run(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        app(list(map(str, arguments)), standalone_mode=False)
    return Printed(out.getvalue(), err.getvalue())


def saved(folder, model):
    glassnet.save(model, path := folder / "model.glassnet")
    return path


def written(folder, columns, **options):
    pl.DataFrame(columns).write_csv(path := folder / "rows.csv", **options)
    return path


def columns_of(X, **more):
    return {f"x{index}": values for index, values in enumerate(X.T)} | more


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.links, self.text = path.read_text("utf-8"), set(), [], ""
        self.feed(self.source)
        self.faults = re.findall(r'"finding fault"><b>(.*?)</b>', self.source)
        self.ranking = re.findall(r'<tr><td>([^<]*)</td><td><span style="width', self.source)
        pictures = (base64.b64decode(link.partition(",")[2]) for link in self.links if "svg" in link[:20])
        self.plots = [" ".join(ElementTree.fromstring(svg).itertext()) for svg in pictures]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def report_of(folder, *arguments):
    run(*arguments, "--report", path := folder / "report.html")
    return Page(path)
