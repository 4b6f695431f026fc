"""Dates as mdmem writes them, and as people do."""

import re
from datetime import date, datetime, timedelta

_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_CLOCK_SLACK = 5  # seconds
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)


def now() -> str:
    return stamp(datetime.now())


def stamp(moment: datetime) -> str:
    """Returns an ISO time stamp in this machine's time zone, with its UTC offset."""
    return moment.astimezone().isoformat(timespec="seconds")


def today() -> str:
    return date.today().isoformat()


def today_in_words() -> str:
    return f"{date.today():%A %Y-%m-%d}"


def days_since(day: str) -> int:
    return (date.today() - date.fromisoformat(day[:10])).days


def moment_of(text: str | None) -> float:
    """Returns seconds since 1970, for ordering across time zones. A missing or bad date gives 0."""
    try:
        return datetime.fromisoformat(text or "").timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0


def past_moment(text: str | None) -> float:
    """Returns `moment_of`, or 0 for a time that has not come yet: a clock was wrong, so the stamp says nothing."""
    moment = moment_of(text)
    return moment if moment <= datetime.now().timestamp() + _CLOCK_SLACK else 0.0


def is_later(text: str | None, than: str | None) -> bool:
    return past_moment(text) > moment_of(than)


def month_number(word: str) -> int | None:
    word = word.lower().rstrip(".")
    return next((n for n, name in enumerate(MONTHS, 1) if len(word) > 2 and name.startswith(word)), None)


def parse(text: str | None) -> str | None:
    """Returns an ISO date or time stamp. None if `text` has none, or could be read two ways (01/02/2024)."""
    if not text:
        return None
    text = text.strip()
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        return find(text) or _day_first_or_month_first(text) or _with_month_name(text)
    return moment.isoformat(timespec="seconds") if len(text) > 10 else moment.date().isoformat()


def find(name: str) -> str | None:
    """Returns the first year-first date anywhere in `name`, as YYYY-MM-DD."""
    match = re.search(r"(?<!\d)((?:19|20)\d\d)(?:[-_./年](\d\d?)[-_./月](\d\d?)(?!\d)|(\d\d)(\d\d))", name)
    return _day(match[1], match[2] or match[4], match[3] or match[5]) if match else None


def _day_first_or_month_first(text: str) -> str | None:
    match = re.match(r"(\d\d?)([-./])(\d\d?)\2(\d{4})(?!\d)", text)
    if not match:
        return None
    first, mark, second, year = match.groups()
    readings = {_day(year, second, first), None if mark == "." else _day(year, first, second)} - {None}
    return readings.pop() if len(readings) == 1 else None


def _with_month_name(text: str) -> str | None:
    month = next(filter(None, map(month_number, re.findall(r"[^\W\d]+", text))), None)
    year, day = re.search(r"\b\d{4}\b", text), re.search(r"(?<![\d:])\d\d?(?![\d:])", text)
    return _day(year[0], month, day[0]) if month and year and day else None


def _day(year: str, month: str | int, day: str) -> str | None:
    try:
        return date(int(year), int(month), int(day)).isoformat()
    except ValueError:
        return None


def with_days_named(sentence: str, time: str) -> str:
    """Returns a sentence that was said at `time` with the date beside "yesterday", "today" and "tomorrow"."""
    if not (day := parse(time)):
        return sentence

    def dated(word: re.Match[str]) -> str:
        return f"{word[0]} ({date.fromisoformat(day[:10]) + timedelta(_DAYS[word[0].lower()])})"

    return re.sub(rf"(?ai)(?<!before )(?<!after )\b(?:{'|'.join(_DAYS)})\b(?!['’])", dated, sentence)
