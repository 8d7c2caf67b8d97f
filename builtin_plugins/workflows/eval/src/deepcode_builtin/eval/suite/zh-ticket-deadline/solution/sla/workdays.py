"""holidays.json 中，off 是放假区间（含首尾两天），work 是调休上班的周末。"""

import json
from pathlib import Path

YEARS = json.loads(Path(__file__).with_name("holidays.json").read_bytes())


def is_workday(day):
    year = YEARS[str(day.year)]
    if any(first <= day.isoformat() <= last for first, last in year["off"]):
        return False
    return day.weekday() < 5 or day.isoformat() in year["work"]
