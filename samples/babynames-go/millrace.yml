name: babynames_go
configuration:
  year: 2021
