cases:
  - id: mocked-rate
    prompt: How much is 250 EUR in USD?
    http:
      - {url: "https://rates.example/latest?base=EUR", json: {rates: {GBP: 0.84, USD: 1.17}}}
    checks:
      - {type: request, url: "https://rates.example/latest*"}
      - {type: output, matches: '292\.5'}
