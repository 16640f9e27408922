- name: pubsub.topic.my-project.transactions
  description: One message for each sale
  columns:
    - {column: event_timestamp, type: TIMESTAMP, mode: REQUIRED, description: When the sale was published}
    - {column: product, type: STRING}
    - {column: state, type: STRING, description: Where it was sold}
    - {column: amount, type: FLOAT64}
