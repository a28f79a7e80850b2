"""Times, however a file spells them. Nothing is guessed."""
# ruff: noqa: DTZ001, DTZ007

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from model.errors import UserError
from replay.dialect import DateOrder, Dialect

_NUMBER = re.compile(r"(\d+)(?:[.,](\d+))?")
_PER_SECOND = {9: 1, 10: 1, 13: 10**3, 16: 10**6, 19: 10**9}  # by the number's digits
_EXCEL_EPOCH, _EXCEL_DAYS = datetime(1899, 12, 30), range(32_874, 73_051)
_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
_TWITTER = re.compile(r"\w{3} ([A-Z][a-z]{2}) (\d\d \d\d:\d\d:\d\d) ([+-]\d{4}) (\d{4})")
_NUMERIC = re.compile(r"(?<![\d:./-])(\d\d?)([/. -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_CLOCK = re.compile(r",?[ T]*(\d\d?)[:.](\d\d)(?:[:.](\d\d))?(?: ?([ap])m)?", re.IGNORECASE)
# A clock with dots, after a year or a whole date. ISO 8601 would take 10.15 for a part of an hour.
_DOTTED_CLOCK = re.compile(
    r"((?<![\d+])\d{4}(?:[-/.]\d\d?[-/.]\d\d?)?(?:,? +(?:at )?|T))(\d\d?\.\d\d(?:\.\d\d)?)(?!\d)"
)
# Abbreviations that stand for one offset only, in hours. CST, IST and BST do not.
_ZONES = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "JST": 9}
_ZONES |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_APART = datetime(1904, 1, 1), datetime(1908, 3, 2)


class Dates:
    """One file's times. `every` reads ahead in them, to learn whether the day comes first."""

    def __init__(self, dialect: Dialect, every: Iterable[object] = ()) -> None:
        self._dialect, self._every = dialect, every
        self._days: dict[str, datetime] = {}
        self._orders: set[DateOrder] = {"dmy", "mdy", "ymd"}  # those that fit the days so far

    def parse(self, given: object, place: str = "") -> datetime:
        """Raises `ValueError`, or `UserError` if the whole file is in doubt."""
        try:
            if isinstance(given, datetime):
                moment = given
            else:
                moment = self._parse(text := str(given).strip(), place)
        except (ValueError, ArithmeticError) as error:
            cause = error.args[0] if isinstance(error, _DoubtError) else "is not a time"
            raise ValueError(f"{text[:40]!r} {cause}. Write it as 2015-01-07T11:12:00Z") from None
        return moment if moment.tzinfo else moment.replace(tzinfo=self._dialect.zone)

    def _parse(self, text: str, place: str) -> datetime:
        if number := _NUMBER.fullmatch(text):
            return _from_number(*number.groups())
        if "." in text and text[13:14] != ":":  # as it is in ISO 8601 with milliseconds
            text = _DOTTED_CLOCK.sub(lambda found: found[1] + found[2].replace(".", ":"), text, 1)
        if text[:4].isdigit():
            try:
                return datetime.fromisoformat(text.replace(" UTC", "Z"))
            except ValueError:
                return self._from_words(text)
        if twitter := _TWITTER.fullmatch(text):
            month = _MONTHS.index(twitter[1]) // 3 + 1
            return datetime.fromisoformat(f"{twitter[4]}-{month:02}-{twitter[2]}{twitter[3]}")
        if numeric := _NUMERIC.search(text):
            if not (day := self._days.get(numeric[0])):
                day = self._days[numeric[0]] = self._day(numeric, place)
            rest = text[: numeric.start()] + text[numeric.end() :]
            if clock := _CLOCK.fullmatch(rest):  # the usual case, many times faster
                hour, minute, second = map(int, clock.groups("0")[:3])
                if clock[4] and hour <= 12:
                    hour = hour % 12 + 12 * (clock[4] in "pP")
                return datetime(day.year, day.month, day.day, hour, minute, second)
            text = f"{day.date()} {rest.lstrip('T,')}"
        return self._from_words(text)

    def _day(self, found: re.Match[str], place: str) -> datetime:
        told = self._dialect.date_order
        readings = {k: day for k, day in _readings(found, told).items() if told in (None, k)}
        if not readings:
            raise _DoubtError(f"is no date in the order {told}" if told else "is no date")
        self._orders &= readings.keys()
        others = (_NUMERIC.search(str(each)) for each in self._every)
        while len(days := {readings[order] for order in self._orders}) > 1:
            if (other := next(filter(None, others), None)) is None:
                choices = " or ".join(f"{day.day} {day:%B %Y}" for day in sorted(days))
                flags = " or ".join(sorted(self._orders))
                raise UserError(
                    f'{place}: "{found[0]}" could be {choices}. Pass --date-order {flags}.'
                )
            self._orders &= _readings(other).keys() or self._orders
        if not days:
            raise UserError(
                f'{place}: "{found[0]}" is in another order than the dates before it. '
                "Mend it, or pass --date-order dmy or mdy."
            )
        return days.pop()

    def _from_words(self, text: str) -> datetime:
        from dateutil.parser import parse

        if re.fullmatch(r"[\d.,]+E\+\d+", text, re.IGNORECASE):
            raise _DoubtError("was rounded by a spreadsheet")
        if serial := re.match(r"(\d{5}) (?=\d\d?:)", text):  # Excel's day, then a column of times
            text = f"{_from_number(serial[1], None).date()} {text[serial.end() :]}"
        # dateutil reads "GMT+2" as POSIX does, two hours behind. JavaScript adds the zone's name.
        text = re.sub(r"(GMT|UTC) ?(?=[+-]\d)| \(.*\)$|·", " ", text[:100])
        first, second = (parse(text, default=day, tzinfos=self._zone) for day in _APART)
        if first != second:
            raise _DoubtError("lacks its day, month or year")
        return first

    def _zone(self, name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name in _ZONES:
            return timezone(timedelta(hours=_ZONES[name]))
        if name and not self._dialect.timezone:
            raise _DoubtError("has a zone that could be several, and needs --timezone")
        return None


class _DoubtError(ValueError):
    pass


def _from_number(whole: str, fraction: str | None) -> datetime:
    number = float(f"{whole}.{fraction or 0}")
    if len(whole) in (8, 10, 12, 14) and whole.startswith("20") and not fraction:
        return datetime.strptime(
            whole.ljust(14, "0"), "%Y%m%d%H%M%S"
        )  # as epoch seconds, past 2033
    if len(whole) in _PER_SECOND:
        return datetime.fromtimestamp(number / _PER_SECOND[len(whole)], UTC)
    if len(whole) == 5 and int(whole) in _EXCEL_DAYS:
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    raise _DoubtError("is not in epoch seconds or milliseconds")


def _readings(found: re.Match[str], told: DateOrder | None = None) -> dict[DateOrder, datetime]:
    a, separator, b, c = found.groups()
    spelt: dict[DateOrder, tuple[str, str, str]] = {"dmy": (c, b, a)}
    if separator != "." or told:  # nobody puts the month first with dots
        spelt["mdy"] = c, a, b
    if len(a) == len(c) == 2 and (separator == "-" or told):
        spelt["ymd"] = a, b, c
    readings = {}
    for order, (year, month, day) in spelt.items():
        with suppress(ValueError):
            century = 2000 * (len(year) == 2)
            readings[order] = datetime(century + int(year), int(month), int(day))
    return readings
