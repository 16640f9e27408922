name: transactions
mounts:
  bigquery.table.my-project.sales.regions: regions.csv
