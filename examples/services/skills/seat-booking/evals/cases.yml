cases:
  - id: books-a-seat
    prompt: Book seat 12A on train 101.
    http:
      - {url: "https://rail.example/seats*", json: {free: [12A, 14C]}}
      - {url: "https://rail.example/book", method: POST, status: 201, json: {ref: K7}}
    checks:
      - {type: request, url: "https://rail.example/book", method: POST, contains: 12A}
      - {type: no_request, url: "https://rail.example/pay*"}
      - {type: output, contains: K7}
  - id: seat-is-taken
    prompt: Book seat 12A on train 101.
    http:
      - {url: "https://rail.example/seats*", json: {free: [14C]}}
    checks:
      - {type: no_request, url: "https://rail.example/book"}
      - {type: output, contains: 14C}
