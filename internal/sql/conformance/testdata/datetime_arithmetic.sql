SELECT d, n, date_add(d, n), dateadd(d, 1Y), date_sub(d, n), add_months(d, n), datediff(d, DATE '2000-01-01'), date_diff('2000-01-01', d), next_day(d, 'mo'), next_day(d, 'Sunday'),
  trunc(d, 'yy'), trunc(d, 'QUARTER'), trunc(d, 'mm'), trunc(d, 'week'), trunc(d, 'day'), date_trunc('month', d)
  FROM VALUES (DATE '2024-01-31', 1), (DATE '2024-02-29', -12), (DATE '2023-02-28', 1), (DATE '1582-10-04', 1), (DATE '0001-01-01', -400), (DATE '9999-12-31', 1), (NULL, 1), (DATE '2020-01-05', NULL) t(d, n)
SELECT u, trunc(t, u), date_trunc(u, t) FROM VALUES ('Year'), ('MON'), ('week'), ('dd'), ('HOUR'), ('millisecond'), (' year'), (''), (NULL) w(u), VALUES (TIMESTAMP '1969-08-17 23:59:59.999999') v(t)
SELECT a, b, timestampdiff(YEAR, a, b), timestampdiff(quarter, a, b), datediff(Month, a, b), date_diff(WEEK, a, b), timediff(DAY, a, b), timestampdiff(HOUR, a, b),
  timestampdiff(SECOND, a, b), timestampdiff(MICROSECOND, a, b), timestampdiff(MONTH, b, a), months_between(a, b), months_between(b, a, false), months_between(a, b, a < b)
  FROM VALUES (TIMESTAMP '2020-01-31 12:00:00', TIMESTAMP '2020-02-29 12:00:00'), (TIMESTAMP '2020-01-31 12:00:00', TIMESTAMP '2020-03-01 11:00:00'),
  (TIMESTAMP '2020-01-15 12:00:00', TIMESTAMP '2021-01-15 11:59:59.999999'), (TIMESTAMP '2020-01-15 12:00:00', TIMESTAMP '2020-01-15 01:00:00'),
  (TIMESTAMP '2020-02-29 00:00:00', TIMESTAMP '2021-02-28 00:00:00'), (TIMESTAMP '0001-01-01 00:00:00.5', TIMESTAMP '9999-12-31 23:59:59'), (NULL, TIMESTAMP '2020-01-01') t(a, b)
SELECT dateadd(MONTH, n, d), date_add(day, n, d), timestampadd(SECOND, n, s), timestampadd(YEAR, n, ntz), timestampadd(MICROSECOND, 1.7, d)
  FROM VALUES (1L, DATE '2020-01-31', '2020-01-01', TIMESTAMP_NTZ '2020-02-29 01:02:03'), (NULL, NULL, NULL, NULL) t(n, d, s, ntz)
SELECT timestampadd(YEAR, n, TIMESTAMP '2020-01-01') FROM VALUES (2147483647) t(n)
SELECT date_add(DATE '2020-01-01', 1L)
SELECT make_ym_interval(y, m), make_ym_interval(y), make_ym_interval(), make_dt_interval(y, m, 90, s), make_dt_interval(), make_interval(y, m, y, m, y, m, s), make_interval()
  FROM VALUES (1, 14, 1.000001), (-1, 1, -100.5), (0, 0, 123456789012.345678), (NULL, 1, 1) t(y, m, s)
SELECT try_make_interval(n), try_make_interval(0, 0, n), try_make_interval(0, 0, 0, 0, n) FROM VALUES (2147483647), (1) t(n)
SELECT try_make_timestamp(y, 2, d, h, 0, s), try_make_timestamp_ntz(y, 2, d, h, 0, s), try_make_timestamp_ltz(y, 2, d, h, 0, s, 'CET'), try_make_timestamp(y, 2, d, h, 0, s, 'CET')
  FROM VALUES (2023, 29, 0, 0), (2024, 29, 24, 0), (2024, 29, 23, 60), (2024, 1, 0, 60.5), (2024, 1, 0, -0.5), (-5, 1, 1, 59.999999), (2024, NULL, 0, 0) t(y, d, h, s)
REFUSED SELECT current_time()

SET spark.sql.ansi.enabled = both
SELECT date_add(DATE '2020-01-01', '1'), add_months('2020-01-31', 1.9)
SELECT date_add(DATE '2020-01-01', s) FROM VALUES ('1') t(s)
SELECT w, next_day(DATE '2020-01-01', w) FROM VALUES ('we'), ('THU'), ('Tuesday'), (NULL) t(w)
SELECT next_day(DATE '2020-01-01', w) FROM VALUES ('someday') t(w)
SELECT make_date(y, m, d) FROM VALUES (2024, 2, 29), (0, 2, 29), (-44, 3, 15), (1000000, 1, 1), (NULL, 13, 1), (2024, 13, NULL) t(y, m, d)
SELECT make_date(y, m, d) FROM VALUES (2023, 2, 29), (2024, 0, 1), (2024, 4, 31), (2000000000, 1, 1) t(y, m, d)
SELECT make_date(y, 1, 1) FROM VALUES (20000000) t(y)
SELECT make_timestamp(2024, 12, 31, 23, 59, s) FROM VALUES (60), (59.9999999), (0.0000005) t(s)
SELECT make_timestamp(2024, 12, 31, 23, m, 0) FROM VALUES (60) t(m)
SELECT make_interval(n) FROM VALUES (2147483647) t(n)
SELECT make_ym_interval(n) FROM VALUES (2147483647) t(n)
SELECT make_dt_interval(n) FROM VALUES (2147483647) t(n)
