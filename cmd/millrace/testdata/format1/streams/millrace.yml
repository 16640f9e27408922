name: streams
storage: storage
configuration:
  millrace.pubsub.endpoint: ${env.PUBSUB}
  millrace.bigquery.endpoint: ${env.BIGQUERY}
sinks:
  - {from: landed, to: bigquery.table.p.d.out, disposition: write-append}
schedule: {cron: '0 0 1 1 *'}
