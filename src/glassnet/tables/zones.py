"""Time zones. A model works in UTC, and takes a time without a zone to be on the clock that it was trained on."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from glassnet.arrays import Array

_SAMPLE = 48
_QUARTER_HOUR = 900  # Clocks change on one.
_EPOCH = datetime(1970, 1, 1)
_FIRST, _LAST = (
    (datetime(1, 1, 2) - _EPOCH).total_seconds(),
    (datetime(9999, 12, 30) - _EPOCH).total_seconds(),
)

_zone = cache(ZoneInfo)


def spread(count: int) -> slice:
    """Enough of this many moments to tell their zone by."""
    return slice(None, None, count // _SAMPLE + 1)


def zone_of(moments: Sequence[datetime]) -> str:
    """The name of their zone or, if they have only offsets, of one whose clocks agree with them. Else UTC."""
    names = {getattr(moment.tzinfo, "key", getattr(moment.tzinfo, "zone", None)) for moment in moments}
    if len(names) == 1 and (name := names.pop()):
        return name
    if not any(moment.utcoffset() for moment in moments):
        return "UTC"
    clocks = [(moment.replace(tzinfo=None), moment.utcoffset()) for moment in moments]
    fitting = (name for name in _names() if all(_zone(name).utcoffset(at) == ahead for at, ahead in clocks))
    return next(fitting, "UTC")


@cache
def _names() -> list[str]:
    """Fixed offsets come first, as they assume the least."""
    names = (name for name in available_timezones() if "/" in name)
    return sorted(names, key=lambda name: (not name.startswith("Etc/"), name))


def to_utc(clock: Array, zone: str) -> Array:
    """From seconds on the zone's clocks. An hour that they show twice is taken as the first."""
    known = np.clip(np.nan_to_num(clock), _FIRST, _LAST)
    quarters, place = np.unique(known // _QUARTER_HOUR, return_inverse=True)
    moments = (_EPOCH + timedelta(seconds=quarter * _QUARTER_HOUR) for quarter in quarters.tolist())
    offsets = [(_zone(zone).utcoffset(moment) or timedelta()).total_seconds() for moment in moments]
    return clock - np.array(offsets)[place]
