- name: pubsub.topic.my-project.rides
  description: One message for each pickup, position and drop-off of a taxi
  columns:
    - {column: event_timestamp, type: TIMESTAMP, mode: REQUIRED}
    - {column: ride_id, type: STRING}
    - {column: ride_status, type: STRING, description: "pickup, enroute or dropoff"}
    - {column: passenger_count, type: INT64}
    - {column: meter_reading, type: FLOAT64}
