# A sample of overrides in k-skill's format, by the name of a skill. Copy it to config/skill-overrides.yml.
# skillvigil reads every file at that path, at any depth.

train-booking:
  force_skip: true
  reason: makes a real reservation

flight-search:
  default_inputs:
    test_prompt: Find a one-way flight from ICN to NRT on {{ today + 30d }}.

petrol-nearby:
  default_inputs:
    location: Gangnam Station, Seoul

marketplace:
  category_override: {destructive: true}
  test_path: search only

company-filings:
  env_required: [FILINGS_API_KEY]
