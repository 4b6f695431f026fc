"""The days that a question names: "3 May 2023", "in June", "last week"."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from mdmem.text import dates

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"((?:19|20)\d\d)"
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "couple": 2, "few": 3}
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_HINTS = ("day", "week", "month", "year", "night", "morning", *(month[:3] for month in dates.MONTHS))


class Period(NamedTuple):
    first: date
    last: date
    any_year: bool = False  # "in June" means whichever June memory has
    words: str = ""

    def contains(self, day: str, before: int = 0, after: int = 0) -> bool:
        first = (self.first - timedelta(before)).isoformat()
        last = (self.last + timedelta(after)).isoformat()
        if not self.any_year:
            return first <= day <= last
        first, day, last = first[5:], day[5:], last[5:]
        return bool(day) and (first <= day <= last if first <= last else day >= first or day <= last)


def find(query: str, today: date) -> Period | None:
    lowered = query.lower()
    if not any(letter.isdigit() for letter in lowered) and not any(hint in lowered for hint in _HINTS):
        return None
    try:
        return next(_absolute(lowered, today), None) or next(_relative(lowered, today), None) or _year(lowered)
    except (ValueError, OverflowError):  # such as 31 February
        return None


def _absolute(query: str, today: date) -> Iterator[Period]:
    if match := re.search(r"\b(\d{4})[-/年](\d\d?)(?:[-/月](\d\d?))?(?!\d)", query):
        yield _span(int(match[1]), int(match[2]), match[3])._replace(words=match[0])
    if not any(month[:3] in query for month in dates.MONTHS):
        return
    for match in re.finditer(rf"\b(?:{_DAY} (?:of )?)?({_MONTH})(?: {_DAY}\b)?(?:,? ?(?:of )?{_YEAR})?(?!\w)", query):
        day, month, year = match[1] or match[4], dates.month_number(match[2]), match[5]
        # "may" and "march" are verbs too, so a month alone needs a word such as "in" before it.
        introduced = re.search(r"\b(in|of|during|last|this|early|late|mid|since|from|by)[ -]$", query[: match.start()])
        if month and (day or year or introduced):
            latest = today.year - (month > today.month)
            yield _span(int(year or latest), month, day)._replace(any_year=not year, words=match[0])


def _span(year: int, month: int, day: str | None) -> Period:
    if day:
        return Period(date(year, month, int(day)), date(year, month, int(day)))
    return Period(date(year, month, 1), date(year + month // 12, month % 12 + 1, 1) - timedelta(1))


def _year(query: str) -> Period | None:
    match = re.search(rf"\b{_YEAR}\b", query)
    return Period(date(int(match[1]), 1, 1), date(int(match[1]), 12, 31)) if match else None


def _relative(query: str, today: date) -> Iterator[Period]:
    def ago(first: int, last: int, words: str) -> Period:
        return Period(today - timedelta(first), today - timedelta(max(last, 0)), words=words)

    count = rf"(\d{{1,3}}|{'|'.join(_COUNTS)})(?: of)?"
    if match := re.search(r"\b(?:(day before )?yesterday|last night)\b", query):
        yield ago(1 + bool(match[1]), 1 + bool(match[1]), match[0])
    if match := re.search(r"\btoday\b|\bthis morning\b", query):
        yield ago(0, 0, match[0])
    if match := re.search(rf"\b{count} (day|week|month|year)s? ago\b", query):
        unit = _DAYS_IN[match[2]]
        days = unit * (_COUNTS.get(match[1]) or int(match[1]))
        yield ago(days + unit // 2, days - unit // 2, match[0])
    if match := re.search(rf"\b(?:past|(?<=the )last|last(?= \d))(?: {count})? (day|week|month|year)s?\b", query):
        yield ago(_DAYS_IN[match[2]] * (_COUNTS.get(match[1]) or int(match[1] or 1)), 0, match[0])
    if match := re.search(rf"\b(?:last|on|this past) ({'|'.join(_WEEKDAYS)})\b", query):
        days = (today.weekday() - _WEEKDAYS.index(match[1]) - 1) % 7 + 1
        yield ago(days, days, "")  # the weekday stays a term: "we deploy on Friday" is about no one day
    if match := re.search(r"\b(last|this) (weekend|week|month|year)\b", query):
        yield _calendar(match[2], match[1] == "last", today)._replace(words=match[0])


def _calendar(unit: str, previous: bool, today: date) -> Period:
    if unit == "year":
        return Period(date(today.year - previous, 1, 1), date(today.year - previous, 12, 31))
    if unit == "month":
        day = today.replace(day=1) - timedelta(previous)
        return _span(day.year, day.month, None)
    monday = today - timedelta(today.weekday() + 7 * previous)
    return Period(monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6))
