"""Reads cron expressions, intervals and time zones, and works out when something is next due."""

import re
from collections.abc import Callable
from datetime import datetime
from unicodedata import normalize
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator

_ = translator(__file__)
DAY = 86_400
_QUARTER = 900
_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_UNITS = {
    1: "s|secs?|seconds?|秒钟?",
    60: "m|mins?|minutes?|分钟?",
    3_600: "h|hrs?|hours?|个?小时",
    DAY: "d|days?|天",
}
_SPAN = rf"(\d{{1,9}}(?:\.\d+)?)\s*({'|'.join(_UNITS.values())})"


def zone_named(name: str) -> str:
    """A checked IANA name; by default, the machine's."""
    if not name:
        from tzlocal import get_localzone_name

        try:
            name = get_localzone_name() or "UTC"
        except (LookupError, ValueError, OSError):
            raise DeepCodeError(_("The local time zone is not known. Name one.")) from None
    try:
        return ZoneInfo(name).key
    except (LookupError, ValueError, OSError):
        text = _("There is no time zone {name!r}. Use a name such as Asia/Shanghai.")
        raise DeepCodeError(text.format(name=name[:80])) from None


def next_match(cron: str, zone: str, after: float) -> float:
    """The first time later than `after` that a five-field expression names."""
    narrow = normalize("NFKC", cron)  # a Chinese keyboard types wide digits, stars and commas
    fields = _MACROS.get(narrow.strip().lower(), narrow).split()
    why = _("it needs five fields")
    if len(fields) == 5:
        try:
            matches = CronSim(" ".join(fields), datetime.fromtimestamp(after, ZoneInfo(zone)))
            # In an hour that the clocks repeat, the library offers the first pass again.
            return next(when for match in matches if (when := match.timestamp()) > after)
        except (CronSimError, ValueError) as error:
            why = str(error).lower()
        except StopIteration:
            why = _("it never matches")
    text = _(
        "{cron!r} is no usable cron expression: {why}."
        " Write minute, hour, day, month and weekday, as in: 0 9 * * 1-5"
    )
    raise DeepCodeError(text.format(cron=cron[:80], why=why))


def off_peak(is_peak: Callable[[float], bool], when: float) -> float:
    """`when`, or else the first quarter of an hour after it that is off-peak, within a week."""
    quarters = range(int(when // _QUARTER + 1) * _QUARTER, int(when + 7 * DAY), _QUARTER)
    return next((moment for moment in (when, *quarters) if not is_peak(moment)), when)


def split_interval(text: str) -> tuple[float | None, str]:
    """The seconds and the rest of `5m check it`, `every 5 minutes check it` or `… every 5m`."""
    leading = rf"(?:every\s+|每隔?\s*)?{_SPAN}(?![A-Za-z0-9_-])[\s,，:：]*"
    if match := re.match(leading, text, re.I) or re.search(rf"\severy\s+{_SPAN}$", text, re.I):
        unit = next(n for n, names in _UNITS.items() if re.fullmatch(names, match[2], re.I))
        return float(match[1]) * unit, (text[: match.start()] + text[match.end() :]).strip()
    return None, text


def span(seconds: float) -> str:
    unit = next(n for n in reversed(_UNITS) if n == 1 or seconds % n == 0)
    return f"{seconds / unit:g}{_UNITS[unit][0]}"


def written(when: float, zone: str = "") -> str:
    moment = datetime.fromtimestamp(when).astimezone(ZoneInfo(zone) if zone else None)
    return moment.strftime("%Y-%m-%d %H:%M %Z")
