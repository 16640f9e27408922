name: names are ranked within one year, whatever their letter case
given:
  published_names: |
    year, first_name, county, count
    2021, MARY-JANE,  North,  5
    2021, mary-jane,  South,  2
    2021, ADA,        South,  6
    2020, ADA,        North,  90
    2020,,            North,  1
expect:
  top_baby_names:
    - {first_name: Mary-Jane, total_count: 7}
    - {first_name: Ada, total_count: 6}
  county_favourites:
    - {county: North, first_name: Mary-Jane}
    - {county: South, first_name: Ada}
violations:
  baby_names_prepared: {valid_first_name: 1}
---
name: a count of zero stops the update
given:
  published_names:
    - {year: 2021, first_name: ADA, county: North, count: 0}
fails: valid_count
