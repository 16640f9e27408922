name: babynames
mounts:
  # The SQL names a Databricks volume. Here that is a local folder.
  /Volumes/main/default/babynames: data
