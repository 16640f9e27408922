- name: datacatalog.entry.p.us.g.visits
  file_patterns:
    - visits/*.csv
  stream: true
  columns:
    - column: event_timestamp
      type: TIMESTAMP
      mode: REQUIRED
    - column: "n"
      type: INTEGER
