mounts:
  bigquery.table.my-project.demo.rides: rides.csv
