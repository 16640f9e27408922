SELECT
  TUMBLE_START("INTERVAL 15 SECOND") AS period_start,
  regions.sales_region,
  COUNT(*) AS sales,
  SUM(sale.amount) AS amount
FROM pubsub.topic.`my-project`.transactions AS sale
JOIN bigquery.table.`my-project`.sales.regions AS regions ON sale.state = regions.state_code
GROUP BY regions.sales_region, TUMBLE(sale.event_timestamp, "INTERVAL 15 SECOND")
