SELECT d, year(d), quarter(d), month(d), day(d), dayofmonth(d), dayofyear(d), dayofweek(d), weekday(d), weekofyear(d), dayname(d), monthname(d), last_day(d),
  extract(YearOfWeek FROM d), extract(dow_iso FROM d), date_part('qtr', d), datepart('W', d), extract(hour FROM d), extract(s FROM d), unix_date(d)
  FROM VALUES (DATE '2024-02-29'), (DATE '2021-01-03'), (DATE '2019-12-30'), (DATE '1582-10-10'), (DATE '0001-01-01'), (DATE '0000-02-28'),
  (DATE '-0044-03-15'), (DATE '9999-12-31'), (DATE '+12345-06-07'), (NULL) t(d)
SELECT i, extract(year FROM i), extract(mon FROM i) FROM VALUES (INTERVAL '2021-11' YEAR TO MONTH), (INTERVAL '-1-2' YEAR TO MONTH), (NULL) t(i)
SELECT i, extract(d FROM i), extract(hr FROM i), extract(min FROM i), extract(second FROM i)
  FROM VALUES (INTERVAL '123 23:55:59.002001' DAY TO SECOND), (INTERVAL '-1 02:03:04.5' DAY TO SECOND), (NULL) t(i)
SELECT i, extract(year FROM i), extract(month FROM i), extract(day FROM i), extract(hour FROM i), extract(minute FROM i), extract(second FROM i)
  FROM (SELECT make_interval(n, 14 * n, 1, 40, 30 * n, 70, 70.5 * n) AS i FROM VALUES (1), (-3), (NULL) t(n))
SELECT date_part(NULL, DATE '2020-01-01'), extract(year FROM NULL), year(NULL), hour(NULL), extract(hour FROM INTERVAL '100' HOUR)
SELECT extract(epoch FROM DATE '2020-01-01')
SELECT extract(day FROM INTERVAL '100' HOUR)
SELECT date_part(f, DATE '2020-01-01') FROM VALUES ('year') t(f)
SELECT year(5)
SELECT unix_seconds(DATE '2020-01-01')
SELECT unix_date('2020-01-01')
SELECT n, timestamp_seconds(n), timestamp_millis(n), timestamp_micros(n), date_from_unix_date(n), timestamp_seconds(n * 0.001), timestamp_seconds(n / 7), timestamp_seconds(float(n))
  FROM VALUES (0), (-1), (1700000), (-800001), (NULL) t(n)
SELECT timestamp_seconds(x) FROM VALUES (double('NaN')), (double('-Infinity')), (-0.0000019D) t(x)
SELECT timestamp_seconds(x) FROM VALUES (1.1234567) t(x)
SELECT timestamp_seconds(x) FROM VALUES (9223372036854775807) t(x)
SELECT timestamp_millis(1.5)

SET spark.sql.ansi.enabled = both
SELECT s, year(s), dayofweek(s), hour(s), second(s), last_day(s) FROM VALUES ('2020-03-04 05:06:07'), ('2020-3'), (' 2020-12-31T23:30:00-02:00'), (NULL) t(s)
SELECT year(s), hour(s) FROM VALUES ('soon'), ('') t(s)

SET spark.sql.ansi.enabled = true
SET spark.sql.session.timeZone = America/Los_Angeles
SELECT t, year(t), day(t), hour(t), minute(t), second(t), extract(second FROM t), unix_seconds(t), unix_millis(t), unix_micros(t), unix_timestamp(t)
  FROM VALUES (TIMESTAMP '2021-01-01 03:04:05.678901Z'), (TIMESTAMP '1969-12-31 23:59:59.9995Z'), (TIMESTAMP '1800-01-01 00:00:00Z'), (TIMESTAMP '2100-07-01 00:00:00Z'), (NULL) v(t)
SELECT hour(n), day(n), extract(minute FROM n), unix_timestamp(n) FROM VALUES (TIMESTAMP_NTZ '2020-03-08 02:30:00') t(n)
SELECT timestamp_micros(n) FROM VALUES (-1L), (253402300800000000L) t(n)
