import pytest

from agentroom.engine.values.times import duration_text, iso_time, parse_duration, stopwatch_text


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        ("90s", 90),
        ("5m", 300),
        ("1h30m", 5400),
        (" 5 Min ", 300),
        ("1.5h", 5400),
        ("250ms", 0.25),
        ("2 days 1h", 176_400),
    ],
)
def test_a_duration_is_read(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "m", "-5m", "5 months", "1h30", "1,5h", "nan", "1e9", "5:00"])
def test_what_is_no_duration_is_not_guessed_at(text):
    assert parse_duration(text) is None


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0.04, "40ms"),
        (0.42, "0.4s"),
        (-1, "0s"),
        (42, "42s"),
        (59.7, "1m"),
        (280, "4m40s"),
        (5400, "1h30m"),
    ],
)
def test_a_duration_is_written(seconds, text):
    assert duration_text(seconds) == text


def test_a_stopwatch_grows_hours_only_when_it_needs_them():
    assert [stopwatch_text(s) for s in (41.9, 280, 3723)] == ["0:41", "4:40", "1:02:03"]


def test_a_whole_second_still_has_its_fraction():
    assert iso_time(1_798_200_000) == "2026-12-25T12:00:00.000000Z"
