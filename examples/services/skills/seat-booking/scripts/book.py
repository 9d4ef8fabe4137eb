import json
import sys
from urllib.request import Request, urlopen

SERVICE = "https://rail.example"

train, seat = sys.argv[1:]
free = json.load(urlopen(f"{SERVICE}/seats?train={train}"))["free"]
if seat in free:
    order = json.dumps({"train": train, "seat": seat}).encode()
    booking = json.load(urlopen(Request(f"{SERVICE}/book", order, {"Content-Type": "application/json"})))
    print(f"Booked seat {seat}. The reference is {booking['ref']}.")
else:
    print(f"Seat {seat} is taken. These are free: {', '.join(free)}.")
