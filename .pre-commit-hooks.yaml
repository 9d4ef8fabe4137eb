- id: skillvigil-lint
  name: skillvigil lint
  description: Finds faults in Agent Skills and their cases, with no model call.
  entry: skillvigil lint
  language: python
  pass_filenames: false
  # pre-commit lists no deleted file, and deleting a script can break a skill.
  always_run: true
