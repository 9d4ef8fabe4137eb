import json
import sys
from datetime import date
from urllib.parse import urlencode
from urllib.request import urlopen

query = urlencode({"district": sys.argv[1].lower(), "valid_on": date.today()})
place = json.load(urlopen(f"http://localhost:8765/places?{query}"))
print(f"The postcode of {place['district']} is {place['zip']}.")
