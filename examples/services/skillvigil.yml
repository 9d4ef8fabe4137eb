defaults:
  network: none
skills:
  postcode:
    network: {allow: ["localhost:8765"]}
  seat-booking:
    side_effects: true
