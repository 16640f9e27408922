SELECT x, rank() OVER w r, sum(x) OVER w s, sum(x) OVER (ORDER BY x ROWS 1 PRECEDING) p FROM VALUES (1), (1), (2), (NULL) t(x) WINDOW w AS (ORDER BY x)
SELECT k, sum(sum(x)) OVER (ORDER BY k) s, rank() OVER (ORDER BY sum(x) DESC) r FROM VALUES (1, 1), (1, 2), (2, 5), (3, 0) t(k, x) GROUP BY k HAVING sum(x) > 0
SELECT x, avg(x) OVER (PARTITION BY x % 2) a, x - max(x) OVER () d FROM VALUES (1), (2), (5) t(x)
SELECT x, sum(row_number() OVER (ORDER BY x)) OVER () s FROM VALUES (1), (2) t(x)
SELECT x, count(*) OVER (PARTITION BY 1 ORDER BY 1) n FROM VALUES (1), (2) t(x)
SELECT x, sum(x) OVER (ORDER BY x DESC RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING) s, count(*) OVER (ORDER BY x RANGE BETWEEN 1.5 PRECEDING AND CURRENT ROW) n
  FROM VALUES (1), (2), (4), (7), (NULL) t(x)
SELECT x, sum(x) OVER (ORDER BY x ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING) s, sum(x) OVER (ORDER BY x ROWS BETWEEN -1 FOLLOWING AND UNBOUNDED FOLLOWING) n FROM VALUES (1), (2), (4) t(x)
SELECT x, sum(x) OVER (ORDER BY x RANGE 0.5 PRECEDING) s, sum(x) OVER (ORDER BY double(x) RANGE 1 PRECEDING) d FROM VALUES (1.0), (1.5), (2.5) t(x)
SELECT d, count(*) OVER (ORDER BY d RANGE 1 PRECEDING) a, count(*) OVER (ORDER BY d RANGE INTERVAL 1 MONTH PRECEDING) b,
  count(*) OVER (ORDER BY timestamp(d) RANGE BETWEEN INTERVAL 25 HOURS PRECEDING AND CURRENT ROW) c, count(*) OVER (ORDER BY d RANGE INTERVAL 2 DAYS PRECEDING) e
  FROM VALUES (DATE '2024-02-28'), (DATE '2024-02-29'), (DATE '2024-03-01'), (DATE '2024-03-31') t(d)
SELECT x, sum(x) OVER (ORDER BY x ROWS 0 PRECEDING) s, sum(x) OVER (ORDER BY x RANGE BETWEEN 0 PRECEDING AND 0 FOLLOWING) r FROM VALUES (1), (1), (2) t(x)
REFUSED SELECT sum(id) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND CURRENT ROW) FROM range(2)
SELECT a, row_number() OVER (ORDER BY a) n FROM VALUES (array(1, 2)), (array(1, NULL)) t(a)
SELECT rank() OVER () FROM range(1)
SELECT rank() FROM range(1)
SELECT abs(id) OVER () FROM range(1)
SELECT count(DISTINCT id) OVER () FROM range(1)
SELECT rank() OVER (ORDER BY id ROWS 1 PRECEDING) FROM range(1)
SELECT sum(id) OVER (ORDER BY id ROWS BETWEEN 2 FOLLOWING AND 1 FOLLOWING) FROM range(1)
SELECT sum(id) OVER (ORDER BY string(id) RANGE 1 PRECEDING) FROM range(1)
SELECT id FROM range(1) WHERE rank() OVER (ORDER BY id) = 1
SELECT sum(rank() OVER (ORDER BY id)) FROM range(1)

-- Time windows.
SELECT window.start s, window.end e, count(*) n FROM VALUES (TIMESTAMP '2024-01-01 00:10:00'), (TIMESTAMP '2024-01-01 00:15:00'), (TIMESTAMP '1969-12-31 23:59:00'), (NULL) t(ts)
  GROUP BY window(ts, '7 minutes')
SELECT *, window_time(window) FROM (SELECT window, count(*) n FROM VALUES (TIMESTAMP '2024-01-01 00:07:00'), (TIMESTAMP '2024-01-01 00:10:00') t(ts) GROUP BY window(ts, '10 minutes', '4 minutes', '1 minute'))
SELECT window(ts, '1 week').start, count(*) n FROM VALUES (DATE '2024-01-01'), (DATE '2024-01-05') t(ts) GROUP BY window(ts, '1 week') ORDER BY 1
SELECT window(ts, '1 hour') w, count(*) n FROM VALUES (TIMESTAMP_NTZ '2024-01-01 00:07:00') t(ts) GROUP BY w
SELECT *, window(ts, '1 day', '1 day', '-2 hours') FROM VALUES ('2024-01-01 23:00:00') t(ts)
SELECT window(window, '1 hour') w, sum(n) n FROM (SELECT window, count(*) n FROM VALUES (TIMESTAMP '2024-01-01 00:57:00'), (TIMESTAMP '2024-01-01 00:01:00') t(ts)
  GROUP BY window(ts, '5 minutes')) GROUP BY window(window, '1 hour')
SELECT k, session_window, count(*) n FROM (SELECT k, timestamp_seconds(s) ts FROM VALUES (1, 0), (1, 300), (1, 300), (1, 601), (1, 601), (2, 100), (2, NULL), (NULL, 5) t(k, s))
  GROUP BY k, session_window(ts, '5 minutes')
SELECT k, session_window.start s, session_window.end e, count(*) n FROM (SELECT k, timestamp_seconds(s) ts, g FROM VALUES (1, 0, '100 seconds'), (1, 10, '1 second'), (1, 50, '1 minute'), (1, 500, '0 seconds') t(k, s, g))
  GROUP BY k, session_window(ts, g)
SELECT window(ts, '1 month') FROM VALUES (TIMESTAMP '2024-01-01') t(ts)
SELECT window(ts, '1 minute', '2 minutes') FROM VALUES (TIMESTAMP '2024-01-01') t(ts)
SELECT window(ts, '1 minute'), window(ts, '2 minutes') FROM VALUES (TIMESTAMP '2024-01-01') t(ts)
SET spark.sql.session.timeZone = Asia/Kolkata
SELECT window, count(*) n FROM VALUES (TIMESTAMP '2024-01-01 00:07:00') t(ts) GROUP BY window(ts, '1 day')
