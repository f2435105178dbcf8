"""The page from top to bottom: the verdict first, and then the evidence."""

import logging
import os
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from glassnet.evaluation.description import known_values, task_line
from glassnet.evaluation.diagnosis import diagnose
from glassnet.evaluation.markup import Html, join, paragraph, section, table, tag
from glassnet.evaluation.probe import Probe
from glassnet.evaluation.report.influence import influence
from glassnet.evaluation.report.learning import learning
from glassnet.evaluation.report.results import headline, predictions, scores
from glassnet.evaluation.scoring import Results
from glassnet.storage.atomic import replacing
from glassnet.text import printable

_MOST_COLUMNS, _COLUMNS_IN_VIEW = 500, 20
_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy"'
    """ content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">"""
    '<link rel="icon" href="data:,">'
)


class Captions(NamedTuple):
    """Where the rows came from, in sentences."""

    scored: str
    read: str
    notes: Sequence[str]


def write_report(path: str | os.PathLike[str], captions: Captions, results: Results, probe: Probe) -> None:
    style = Html(files(__package__).joinpath("style.css").read_text("utf-8"))
    task = task_line(probe.model.target_names, probe.model.classes, probe.model.task)
    title = task[0].upper() + task[1:]
    lead = tag("p", headline(results.overall), class_="lead")
    with np.errstate(over="ignore", invalid="ignore"):
        body = (
            tag("header", tag("h1", title), lead, paragraph(captions.scored)),
            _diagnosis(results, probe),
            scores(results, probe),
            predictions(results),
            influence(probe),
            learning(probe.model),
            _data(captions, probe),
        )
    head = tag("head", _HEAD, tag("title", title), tag("style", style))
    with replacing(path) as file:
        file.write(f"<!DOCTYPE html>\n{tag('html', head, tag('body', *body), lang='en')}\n".encode())
    logging.getLogger("glassnet").info(f"Wrote the report to {path}.")


def _diagnosis(results: Results, probe: Probe) -> Html:
    return section(
        "Diagnosis",
        paragraph(
            "A model underfits if it misses a pattern that is in the data. It overfits if it learns its training "
            "rows by heart, and fails on new ones. The baseline is a guess that ignores every column."
        ),
        *(
            tag("div", tag("b", finding.title), finding.text, class_=f"finding {finding.level}")
            for finding in diagnose(results, probe)
        ),
    )


def _data(captions: Captions, probe: Probe) -> Html:
    columns, left_out = probe.model.columns, probe.model.left_out
    rows = []
    for column, gaps in zip(columns[:_MOST_COLUMNS], np.isnan(probe.raw).mean(axis=0), strict=False):
        if column.name not in left_out:
            absent = tag("small", f"{gaps:.1%} missing or unknown here") if gaps else ""
            values = join([printable(known_values(column), 120), absent])
            rows.append([printable(column.name, 60), column.kind, values])
    rows += [[printable(name, 60), "left out", why] for name, why in list(left_out.items())[:_MOST_COLUMNS]]
    listed = table([["column", "read as", "values in training"], *rows], left=3, style="columns")
    if len(rows) > _COLUMNS_IN_VIEW:
        total = len({*left_out, *(column.name for column in columns)})
        summary = (
            f"Show all {total} columns" if len(rows) == total else f"Show {len(rows):,} of {total:,} columns"
        )
        listed = tag("details", tag("summary", summary), listed)
    notes = tag("ul", join(tag("li", note) for note in captions.notes)) if captions.notes else ""
    return section("How the data was read", paragraph(captions.read), notes, listed)
