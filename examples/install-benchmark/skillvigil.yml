cases: cases
agent: kimi-coding
parallel: 1
timeout: 1200
confirm: 0  # a benchmark counts first tries
exclude: ["cases/**"]  # the registry's skills are there to be found and installed
defaults:
  env: {optional: [REAL_CLAWHUB]}
