"""The page from top to bottom: the verdict first, and then the evidence."""

import logging
import os
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from glassnet.evaluation.description import known_values, task_line
from glassnet.evaluation.diagnosis import diagnose
from glassnet.evaluation.drift import Change
from glassnet.evaluation.findings import Finding, percent
from glassnet.evaluation.markup import Html, bullets, join, paragraph, section, table, tag
from glassnet.evaluation.misses import Miss
from glassnet.evaluation.probe import Probe
from glassnet.evaluation.report.influence import influence
from glassnet.evaluation.report.learning import learning
from glassnet.evaluation.report.misses import worst_rows
from glassnet.evaluation.report.results import headline, predictions, scores
from glassnet.evaluation.scoring import Results
from glassnet.storage.atomic import replacing
from glassnet.text import respelled

_MOST_COLUMNS, _COLUMNS_IN_VIEW, _EVIDENCE_IN_VIEW = 500, 20, 6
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
    among: str  # The rows that the worst were chosen from.


def write_report(
    path: str | os.PathLike[str],
    captions: Captions,
    results: Results,
    probe: Probe,
    misses: Sequence[Miss],
    changes: Sequence[Change] = (),
) -> None:
    style = Html(files(__package__).joinpath("style.css").read_text("utf-8"))
    task = task_line(probe.model.target_names, probe.model.classes, probe.model.task)
    title = task[0].upper() + task[1:]
    with np.errstate(over="ignore", invalid="ignore"):
        findings = diagnose(results, probe, changes)
        faults = [finding for finding in findings if finding.level == "fault"]
        lead = tag("p", headline(results, probe), class_="lead")
        body = (
            tag("header", tag("h1", title), *map(_finding, faults), lead, paragraph(captions.scored)),
            scores(results, probe),
            _checks(findings[len(faults) :], bool(faults)),
            predictions(results, probe),
            worst_rows(misses, probe, captions.among),
            influence(probe),
            learning(probe.model),
            _data(captions, probe),
        )
    head = tag("head", _HEAD, tag("title", title), tag("style", style))
    with replacing(path) as file:
        file.write(f"<!DOCTYPE html>\n{tag('html', head, tag('body', *body), lang='en')}\n".encode())
    logging.getLogger("glassnet").info(f"Wrote the report to {path}.")


def _finding(finding: Finding) -> Html:
    first, rest = finding.evidence[:_EVIDENCE_IN_VIEW], finding.evidence[_EVIDENCE_IN_VIEW:]
    more = tag("details", tag("summary", f"{len(rest):,} more"), bullets(rest)) if rest else ""
    parts = tag("b", finding.title), bullets(first) if first else "", more, finding.text
    return tag("div", *parts, class_=f"finding {finding.level}")


def _checks(findings: Sequence[Finding], has_faults: bool) -> Html:
    """A tick would make light of the warnings above."""
    if not findings:
        return Html()
    return section(
        "Other checks" if has_faults else "Checks",
        paragraph(
            "None of these lifts a warning above. " * has_faults,
            "A model underfits if it misses a pattern that is in the data. It overfits if it learns its training "
            "rows by heart, and fails on new ones. The baseline is a guess that ignores every column.",
        ),
        *(_finding(each._replace(level="unknown") if has_faults else each) for each in findings),
    )


def _data(captions: Captions, probe: Probe) -> Html:
    columns, left_out = probe.model.columns, probe.model.left_out
    rows = []
    for column, gaps in zip(columns[:_MOST_COLUMNS], np.isnan(probe.raw).mean(axis=0), strict=False):
        if column.name not in left_out:
            absent = tag("small", f"{percent(gaps)} missing or unknown here") if gaps else ""
            values = join([known_values(column), absent])
            rows.append([column.name, column.kind, values])
    rows += [[name, "left out", why] for name, why in list(left_out.items())[:_MOST_COLUMNS]]
    listed = table([["column", "read as", "values in training"], *rows], left=3, style="columns")
    if len(rows) > _COLUMNS_IN_VIEW:
        total = len({*left_out, *(column.name for column in columns)})
        summary = (
            f"Show all {total} columns" if len(rows) == total else f"Show {len(rows):,} of {total:,} columns"
        )
        listed = tag("details", tag("summary", summary), listed)
    notes = bullets(map(respelled, captions.notes)) if captions.notes else ""
    return section("How the data was read", paragraph(captions.read), notes, listed)
