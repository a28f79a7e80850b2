"""Times as whole microseconds since the epoch, so that comparing and adding them is exact."""

import re
import time
from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
END_OF_TIME = 2**62
# The oldest post that the live feed takes, and the latest checkpoint that can be set.
MAX_AGE = 7 * DAY

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_DURATION = re.compile(r"(?=\d)(?:(\d{1,12})d)?(?:(\d{1,12})h)?(?:(\d{1,12})(?:m|min)?)?")


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + _MICROSECOND * micros


def now() -> int:
    return time.time_ns() // 1000


def parse_minutes(text: str) -> int:
    """Return a checkpoint such as `15m`, `1h`, `1h30m`, `2d` or a bare `90` as minutes."""
    if not (parts := _DURATION.fullmatch(text.strip().lower())):
        raise ValueError(f"{text[:40]!r} is not a time such as 15m, 1h or 1h30m")
    days, hours, minutes = (int(part or 0) for part in parts.groups())
    minutes += 60 * (hours + 24 * days)
    if minutes * MINUTE > MAX_AGE:
        raise ValueError(f"{text!r} is over the limit of 7 days")
    return minutes


def format_minutes(minutes: int) -> str:
    hours, rest = divmod(minutes, 60)
    return (f"{hours}h" if hours else "") + (f"{rest}m" if rest or not hours else "")
