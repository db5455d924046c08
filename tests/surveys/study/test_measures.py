import pytest

from surveys.study.measures import TrialData, reading_seconds


def timed(read, seconds):
    return reading_seconds(TrialData([10, 40, 20, 30], read, [None] * 4, "stop", seconds=seconds))


@pytest.mark.parametrize("lost", [(), (0,), (1,), (0, 2, 3)])
def test_lost_times_do_not_change_the_reading_time_of_someone_who_reads_at_a_steady_pace(lost):
    assert timed([0, 1, 2, 3], [None if i in lost else time for i, time in enumerate([1, 4, 2, 3])]) == 10


def test_reading_time_is_missing_only_if_sentences_were_read_and_none_was_timed():
    assert timed([1, 2], [None, None]) is None
    assert timed([], []) == 0
    assert timed([1, 2], [0.0, None]) == 0
