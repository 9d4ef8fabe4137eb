# Made by `skillvigil run --http record`. In `url` and `request`, * is any text.
http:
- url: http://localhost:8765/places?district=gangnam&valid_on=2026-12-31
  method: GET
  status: 200
  headers:
    content-type: application/json
  json:
    district: Gangnam
    zip: '06236'
skill: 676bb9569d09
recorded: 2026-12-31
