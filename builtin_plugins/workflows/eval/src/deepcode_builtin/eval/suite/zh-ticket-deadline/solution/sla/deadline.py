"""工单时限只计工作日的北京时间 9:00–12:00 和 13:30–18:00。"""

from datetime import date, datetime, time, timedelta, timezone

from sla.workdays import is_workday

BEIJING = timezone(timedelta(hours=8))
SHIFTS = ((time(9), time(12)), (time(13, 30), time(18)))


def deadline(opened, minutes):
    left = timedelta(minutes=minutes)
    for start, end in _shifts(_local(opened), date.max):
        if left <= end - start:
            return start + left
        left -= end - start


def working_minutes(start, end):
    start, end = _local(start), _local(end)
    spans = (min(b, end) - a for a, b in _shifts(start, end.date()) if a < end)
    return sum(spans, timedelta()) / timedelta(minutes=1)


def is_overdue(opened, minutes, now):
    return _local(now) > deadline(opened, minutes)


def _local(moment):
    if moment.utcoffset() is None:
        raise ValueError("时刻必须带时区")
    return moment.astimezone(BEIJING)


def _shifts(since, last_day):
    day = since.date()
    while day <= last_day:
        for shift in SHIFTS if is_workday(day) else ():
            start, end = (datetime.combine(day, clock, BEIJING) for clock in shift)
            if end > since:
                yield max(start, since), end
        day += timedelta(days=1)
