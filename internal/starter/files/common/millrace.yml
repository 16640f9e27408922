# yaml-language-server: $schema=.millrace.schema.json
name: PIPELINE
configuration:
  # SQL reads this as ${top}, and --set top=2 changes it for one run.
  top: 10
