"""Convert an amount at the latest rate of a rates service."""

import argparse
import json
from urllib.parse import urlencode
from urllib.request import urlopen

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("amount", type=float)
    parser.add_argument("source", type=str.upper)
    parser.add_argument("target", type=str.upper)
    args = parser.parse_args()
    with urlopen(f"https://rates.example/latest?{urlencode({'base': args.source})}", timeout=10) as reply:
        rate = json.load(reply)["rates"][args.target]
    print(f"{args.amount:.2f} {args.source} is {args.amount * rate:.2f} {args.target}")
