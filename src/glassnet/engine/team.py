"""Threads that work on one step together, and meet at barriers inside compiled code."""

from typing import NamedTuple

from glassnet.arrays import Array
from glassnet.engine.compiling import kernel
from glassnet.engine.layout import aligned_zeros
from glassnet.engine.machine.emitter import never_inline
from glassnet.engine.machine.system import nap, observe, publish, spin, yield_core

# `signals` holds these two, and then how many barriers each thread has reached. Each has cache lines of its
# own.
_SPACING = 16
DISMISSED, STALLS, _FIRST_THREAD = 0, _SPACING, 2 * _SPACING

# Pure spinning is ruinous when the awaited thread needs this very core, and wasteful while Python runs.
_SPINS = 2_000
_YIELDS = 5_000


class Team(NamedTuple):
    rank: int
    size: int


def new_signals(threads: int) -> Array:
    return aligned_zeros(_FIRST_THREAD + threads * _SPACING, "int64")


@kernel
def share(count: int, team: Team) -> tuple[int, int]:
    """This thread's part of range(count)."""
    if team.size == 1:
        return 0, count
    return count * team.rank // team.size, count * (team.rank + 1) // team.size


@kernel
def meet(signals: Array, team: Team) -> None:
    """Wait until every thread of the team is here, or the team is dismissed."""
    if team.size > 1:
        _barrier(signals, team)


@kernel
def _barrier(signals: Array, team: Team) -> None:
    never_inline()
    mine = _FIRST_THREAD + team.rank * _SPACING
    reached = signals[mine] + 1
    publish(signals, mine, reached)
    waited = 0
    for rank in range(team.size):
        while observe(signals, _FIRST_THREAD + rank * _SPACING) < reached:
            waited += 1
            if waited < _SPINS:
                spin()
            elif observe(signals, DISMISSED):
                return
            elif waited < _SPINS + _YIELDS:
                yield_core()
            else:
                nap()
    if waited >= _SPINS:
        publish(signals, STALLS, observe(signals, STALLS) + 1)
