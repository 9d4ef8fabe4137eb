import argparse
from datetime import date, timedelta

parser = argparse.ArgumentParser()
parser.add_argument("--start", dest="first", type=date.fromisoformat, required=True)
parser.add_argument("--end", dest="last", type=date.fromisoformat, required=True)
args = parser.parse_args()

days = (args.first + timedelta(offset) for offset in range((args.last - args.first).days))
print(f"There are {sum(day.weekday() < 5 for day in days)} working days")
