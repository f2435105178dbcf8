"""An axis whose values are the seconds of dates or of times of day."""

from datetime import UTC, datetime, timedelta
from importlib import import_module
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from glassnet.model.columns import Column

_EPOCH = datetime.fromtimestamp(0, UTC)
# Ticks are sought a little beyond the ends, and Python's years run from 1 to 9999.
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1000, 8000))
_CLOCK = ["%H:%M"] * 5 + ["%H:%M:%S"]  # For ticks that differ in years, in months, and so on down to seconds.


def time_axis(column: Column, span: list[float]) -> dict[str, Any]:
    dates = import_module("matplotlib.dates")  # Other data should not wait for Matplotlib.
    zone = ZoneInfo(column.zone) if column.zone else UTC
    ends = np.clip(span, _EARLIEST, _LATEST)
    low, high = ((_EPOCH + timedelta(seconds=end)).astimezone(zone) for end in ends)
    locator = dates.AutoDateLocator(zone, minticks=2, maxticks=6)
    moments = [at for at in dates.num2date(locator.tick_values(low, high)) if low <= at <= high]

    clock = {"formats": _CLOCK, "zero_formats": _CLOCK, "show_offset": False}
    formatter = dates.ConciseDateFormatter(locator, zone, **clock if column.kind == "time" else {})
    labels = formatter.format_ticks(dates.date2num(moments)) if moments else []
    shared = formatter.get_offset()  # What the labels leave out, such as the year.
    return {
        "title": f"{column.name} ({shared})" if shared else column.name,
        "span": span,
        "ticks": [(moment.timestamp(), label) for moment, label in zip(moments, labels, strict=True)],
    }
