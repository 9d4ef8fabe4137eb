import json
import sys
from urllib.error import HTTPError
from urllib.request import urlopen

SERVICE = "http://127.0.0.1:8000/v1/tides"

try:
    with urlopen(f"{SERVICE}?harbour={sys.argv[1]}", timeout=20) as reply:
        tide = json.load(reply)
except HTTPError as error:
    sys.exit(f"error: the tide service answered {error.code}")
print(f"High tide is at {tide['high_water']}")
