"""Print the date some business days after (or, if negative, before) another."""

import argparse
from datetime import date, timedelta


def add_business_days(day: date, count: int, holidays: list[date]) -> date:
    step = timedelta(days=1 if count > 0 else -1)
    for _ in range(abs(count)):
        day += step
        while day.weekday() >= 5 or day in holidays:
            day += step
    return day


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start", type=date.fromisoformat)
    parser.add_argument("days", type=int)
    parser.add_argument("--holiday", type=date.fromisoformat, action="append", default=[])
    args = parser.parse_args()
    due = add_business_days(args.start, args.days, args.holiday)
    print(f"Due on {due} ({due:%A})")
