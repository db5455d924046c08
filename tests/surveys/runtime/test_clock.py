from types import SimpleNamespace

import pytest

from surveys.runtime.clock import Clock

HOUR = 3600


@pytest.fixture
def computer(monkeypatch):
    """The computer's two clocks. Add to `uptime` to let time pass, and to `offset` to set the wall clock."""
    state = SimpleNamespace(uptime=0.0, offset=1_800_000_000.0)
    clocks = SimpleNamespace(time=lambda: state.uptime + state.offset, monotonic=lambda: state.uptime)
    monkeypatch.setattr("surveys.runtime.clock.time", clocks)
    return state


@pytest.mark.parametrize("jumps", [[HOUR], [-HOUR], [HOUR, -HOUR], [-HOUR, HOUR], [HOUR, -HOUR, -HOUR], [-2]])
def test_only_a_duration_that_spans_a_jump_is_unknown(computer, jumps):
    clock, before_a_jump = Clock(), []
    for jump in jumps:
        computer.uptime += 10.1
        before_a_jump.append(clock.now())
        computer.offset += jump
        computer.uptime += 0.3
        clock.now()
    # This goes on until the clock has caught up with every time that it showed before.
    for seconds in (1, 7, HOUR / 2, HOUR, 2 * HOUR, 3):
        asked = clock.now()
        computer.uptime += seconds
        assert clock.elapsed(asked, clock.now()) == pytest.approx(seconds)
        assert {clock.elapsed(start, clock.now()) for start in before_a_jump} == {None}


def test_an_outage_makes_a_duration_unknown_also_after_the_clock_was_set_back(computer):
    clock = Clock()
    computer.offset -= HOUR
    asked = clock.now()
    computer.uptime += 5
    clock.invalidate_timings()
    asked_later = clock.now()
    computer.uptime += 2
    assert (clock.elapsed(asked, clock.now()), clock.elapsed(asked_later, clock.now())) == (None, 2)
