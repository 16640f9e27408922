CREATE STREAMING TABLE landed AS SELECT string(payload) AS v FROM STREAM read_pubsub(projectId => 'p', topicId => 'in', subscriptionId => 's');
CREATE STREAMING TABLE shown AS SELECT ad, ts FROM STREAM read_files('shown', format => 'csv');
CREATE STREAMING TABLE clicked AS SELECT ad, ts FROM STREAM read_files('clicked', format => 'csv');
CREATE STREAMING TABLE outcomes AS SELECT s.ad, minute(c.ts) AS minute
FROM STREAM(shown) WATERMARK ts DELAY OF INTERVAL 1 MINUTE s LEFT JOIN STREAM(clicked) WATERMARK ts DELAY OF INTERVAL 1 MINUTE c
ON s.ad = c.ad AND c.ts BETWEEN s.ts AND s.ts + INTERVAL 1 HOUR;
CREATE STREAMING TABLE pairs AS SELECT s.ad FROM STREAM(shown) s JOIN STREAM(clicked) c ON s.ad = c.ad;
CREATE STREAMING TABLE sessions AS SELECT minute(session_window.start) AS start, count(*) AS n
FROM STREAM(shown) WATERMARK ts DELAY OF INTERVAL 1 MINUTE GROUP BY session_window(ts, '30 minutes');
CREATE STREAMING TABLE plans;
CREATE FLOW sync AS AUTO CDC INTO plans FROM SNAPSHOT (SELECT id, plan FROM read_files('plans.csv')) KEYS (id);
CREATE MATERIALIZED VIEW takers REFRESH POLICY INCREMENTAL AS SELECT plan, count(*) AS n, avg(id) AS mean FROM plans GROUP BY plan;
