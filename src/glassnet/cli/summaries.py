"""Text about tables, models and scores that several commands print."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from glassnet.cli.console import count, table
from glassnet.errors import listing
from glassnet.evaluation.score_tables import overall
from glassnet.model.fitted import Column


def column_lines(columns: Sequence[Column], left_out: Mapping[str, str]) -> Iterator[str]:
    for kind, plural in (
        ("number", "numbers"),
        ("category", "categories"),
        ("boolean", "booleans"),
        ("date", "dates"),
        ("time", "times"),
    ):
        if names := [
            column.name for column in columns if column.kind == kind and column.name not in left_out
        ]:
            yield f"  {plural + ':':<12}{listing(names)}"
    for reason in dict.fromkeys(left_out.values()):
        yield (
            f"  {'left out:':<12}{listing([name for name in left_out if left_out[name] == reason])} "
            f"({reason})"
        )


def scores_text(record: Mapping[str, Any]) -> str:
    return f"Scores on {count(record['scored_rows'], 'unseen row')}:\n{table(overall(record['scores']))}"


def task_line(targets: Sequence[str], classes: Any, task: str = "") -> str:
    if task == "multilabel":
        return f"multilabel classification of {listing(targets) or count(len(classes), 'label')}"
    names = listing(targets) if targets else "the target"
    return (
        f"regression of {names}"
        if classes is None
        else f"classification of {names} ({count(len(classes), 'class')})"
    )


def unlabelled_notes(rows: int) -> list[str]:
    return [f"{count(rows, 'row')} without a target left out."] if rows else []
