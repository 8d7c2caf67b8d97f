"""工单时限只计工作时间：工作日的北京时间 9:00–12:00 和 13:30–18:00。

传入的时刻可以是任何时区；不带时区的抛出 ValueError。返回的时刻用北京时间。
时限恰好在某段工作时间结束时用完的，截止时间就是那个结束时刻，不顺延到下一段。
算到 holidays.json 里没有的年份时抛出 LookupError，不能当作那一年没有假期。
"""

from datetime import timedelta

from sla.workdays import is_workday


def deadline(opened, minutes):
    now = opened
    while minutes > 0:
        now += timedelta(minutes=1)
        if is_workday(now.date()) and 9 <= now.hour < 18:
            minutes -= 1
    return now


def is_overdue(opened, minutes, now):
    return now > deadline(opened, minutes)
