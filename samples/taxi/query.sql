SELECT
  DATETIME(ride.window_start) AS minute,
  COUNT(*) AS pickups,
  SUM(ride.passenger_count) AS passengers
FROM TUMBLE((SELECT * FROM pubsub.topic.`my-project`.rides), DESCRIPTOR(event_timestamp), "INTERVAL 1 MINUTE") AS ride
WHERE ride.ride_status = "pickup"
GROUP BY DATETIME(ride.window_start)
