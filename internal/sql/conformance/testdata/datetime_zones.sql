-- Instants in and around the hours that a change of offset skips or repeats.

SET spark.sql.session.timeZone = America/Los_Angeles
SELECT t, unix_micros(date_trunc('YEAR', t)) AS year, unix_micros(date_trunc('quarter', t)) AS quarter, unix_micros(date_trunc('Mon', t)) AS mon, unix_micros(date_trunc('week', t)) AS week, unix_micros(date_trunc('DD', t)) AS dd, unix_micros(date_trunc('hour', t)) AS hour, unix_micros(date_trunc('minute', t)) AS minute, unix_micros(date_trunc('second', t)) AS second, unix_micros(date_trunc('millisecond', t)) AS millisecond, unix_micros(date_trunc('microsecond', t)) AS microsecond,
  unix_micros(timestampadd(YEAR, 1, t)) AS year, unix_micros(timestampadd(QUARTER, -1, t)) AS quarter, unix_micros(timestampadd(MONTH, 10, t)) AS month, unix_micros(timestampadd(WEEK, 1, t)) AS week, unix_micros(timestampadd(DAY, 1, t)) AS day, unix_micros(timestampadd(DAYOFYEAR, -1, t)) AS dayofyear, unix_micros(timestampadd(HOUR, 24, t)) AS hour, unix_micros(timestampadd(MINUTE, -90, t)) AS minute, unix_micros(timestampadd(MILLISECOND, 1, t)) AS millisecond,
  timestampdiff(HOUR, t, t2), timestampdiff(DAY, t, t2), timestampdiff(MONTH, t2, t), months_between(t, t2, false), to_date(date_format(t, 'yyyyMMdd'), 'yyyyMMdd')
  FROM VALUES (TIMESTAMP '2020-03-07 02:30:00'), (TIMESTAMP '2020-03-08 12:00:00.123456'), (TIMESTAMP '2020-10-31 01:30:00'), (TIMESTAMP '2020-11-01 01:30:00-07:00'), (TIMESTAMP '2020-11-01 01:30:00-08:00'), (TIMESTAMP '2020-01-01 01:30:00'), (TIMESTAMP '2020-11-02 01:30:00'), (TIMESTAMP '1800-01-01 01:01:30.5'), (NULL) v(t),
  VALUES (TIMESTAMP '2020-06-15 12:00:00') w(t2)

SET spark.sql.session.timeZone = America/Sao_Paulo
SELECT t, unix_micros(date_trunc('YEAR', t)) AS year, unix_micros(date_trunc('quarter', t)) AS quarter, unix_micros(date_trunc('Mon', t)) AS mon, unix_micros(date_trunc('week', t)) AS week, unix_micros(date_trunc('DD', t)) AS dd, unix_micros(date_trunc('hour', t)) AS hour, unix_micros(date_trunc('minute', t)) AS minute, unix_micros(date_trunc('second', t)) AS second, unix_micros(date_trunc('millisecond', t)) AS millisecond, unix_micros(date_trunc('microsecond', t)) AS microsecond,
  unix_micros(timestampadd(YEAR, 1, t)) AS year, unix_micros(timestampadd(QUARTER, -1, t)) AS quarter, unix_micros(timestampadd(MONTH, 10, t)) AS month, unix_micros(timestampadd(WEEK, 1, t)) AS week, unix_micros(timestampadd(DAY, 1, t)) AS day, unix_micros(timestampadd(DAYOFYEAR, -1, t)) AS dayofyear, unix_micros(timestampadd(HOUR, 24, t)) AS hour, unix_micros(timestampadd(MINUTE, -90, t)) AS minute, unix_micros(timestampadd(MILLISECOND, 1, t)) AS millisecond,
  timestampdiff(HOUR, t, t2), timestampdiff(DAY, t, t2), timestampdiff(MONTH, t2, t), months_between(t, t2, false), to_date(date_format(t, 'yyyyMMdd'), 'yyyyMMdd')
  FROM VALUES (TIMESTAMP '2018-11-04 12:00:00'), (TIMESTAMP '2018-11-03 00:30:00'), (TIMESTAMP '2018-02-17 23:30:00-03:00'), (TIMESTAMP '2017-10-15 01:10:00'), (NULL) v(t),
  VALUES (TIMESTAMP '2020-06-15 12:00:00') w(t2)

SET spark.sql.session.timeZone = Australia/Lord_Howe
SELECT t, unix_micros(date_trunc('YEAR', t)) AS year, unix_micros(date_trunc('quarter', t)) AS quarter, unix_micros(date_trunc('Mon', t)) AS mon, unix_micros(date_trunc('week', t)) AS week, unix_micros(date_trunc('DD', t)) AS dd, unix_micros(date_trunc('hour', t)) AS hour, unix_micros(date_trunc('minute', t)) AS minute, unix_micros(date_trunc('second', t)) AS second, unix_micros(date_trunc('millisecond', t)) AS millisecond, unix_micros(date_trunc('microsecond', t)) AS microsecond,
  unix_micros(timestampadd(YEAR, 1, t)) AS year, unix_micros(timestampadd(QUARTER, -1, t)) AS quarter, unix_micros(timestampadd(MONTH, 10, t)) AS month, unix_micros(timestampadd(WEEK, 1, t)) AS week, unix_micros(timestampadd(DAY, 1, t)) AS day, unix_micros(timestampadd(DAYOFYEAR, -1, t)) AS dayofyear, unix_micros(timestampadd(HOUR, 24, t)) AS hour, unix_micros(timestampadd(MINUTE, -90, t)) AS minute, unix_micros(timestampadd(MILLISECOND, 1, t)) AS millisecond,
  timestampdiff(HOUR, t, t2), timestampdiff(DAY, t, t2), timestampdiff(MONTH, t2, t), months_between(t, t2, false), to_date(date_format(t, 'yyyyMMdd'), 'yyyyMMdd')
  FROM VALUES (TIMESTAMP '2020-04-05 01:45:00+10:30'), (TIMESTAMP '2020-04-05 01:45:00+11:00'), (TIMESTAMP '2020-10-04 02:40:00'), (NULL) v(t),
  VALUES (TIMESTAMP '2020-06-15 12:00:00') w(t2)

SET spark.sql.session.timeZone = Pacific/Apia
SELECT t, unix_micros(date_trunc('YEAR', t)) AS year, unix_micros(date_trunc('quarter', t)) AS quarter, unix_micros(date_trunc('Mon', t)) AS mon, unix_micros(date_trunc('week', t)) AS week, unix_micros(date_trunc('DD', t)) AS dd, unix_micros(date_trunc('hour', t)) AS hour, unix_micros(date_trunc('minute', t)) AS minute, unix_micros(date_trunc('second', t)) AS second, unix_micros(date_trunc('millisecond', t)) AS millisecond, unix_micros(date_trunc('microsecond', t)) AS microsecond,
  unix_micros(timestampadd(YEAR, 1, t)) AS year, unix_micros(timestampadd(QUARTER, -1, t)) AS quarter, unix_micros(timestampadd(MONTH, 10, t)) AS month, unix_micros(timestampadd(WEEK, 1, t)) AS week, unix_micros(timestampadd(DAY, 1, t)) AS day, unix_micros(timestampadd(DAYOFYEAR, -1, t)) AS dayofyear, unix_micros(timestampadd(HOUR, 24, t)) AS hour, unix_micros(timestampadd(MINUTE, -90, t)) AS minute, unix_micros(timestampadd(MILLISECOND, 1, t)) AS millisecond,
  timestampdiff(HOUR, t, t2), timestampdiff(DAY, t, t2), timestampdiff(MONTH, t2, t), months_between(t, t2, false), to_date(date_format(t, 'yyyyMMdd'), 'yyyyMMdd')
  FROM VALUES (TIMESTAMP '2011-12-29 12:00:00'), (TIMESTAMP '2011-12-31 00:30:00'), (NULL) v(t),
  VALUES (TIMESTAMP '2020-06-15 12:00:00') w(t2)
SELECT to_date(s, 'yyyy-MM-dd'), to_date(s), date_format(date(s), 'd') FROM VALUES ('2011-12-30'), ('2011-12-29') t(s)

SET spark.sql.session.timeZone = +05:45
SELECT t, unix_micros(date_trunc('YEAR', t)) AS year, unix_micros(date_trunc('quarter', t)) AS quarter, unix_micros(date_trunc('Mon', t)) AS mon, unix_micros(date_trunc('week', t)) AS week, unix_micros(date_trunc('DD', t)) AS dd, unix_micros(date_trunc('hour', t)) AS hour, unix_micros(date_trunc('minute', t)) AS minute, unix_micros(date_trunc('second', t)) AS second, unix_micros(date_trunc('millisecond', t)) AS millisecond, unix_micros(date_trunc('microsecond', t)) AS microsecond,
  unix_micros(timestampadd(YEAR, 1, t)) AS year, unix_micros(timestampadd(QUARTER, -1, t)) AS quarter, unix_micros(timestampadd(MONTH, 10, t)) AS month, unix_micros(timestampadd(WEEK, 1, t)) AS week, unix_micros(timestampadd(DAY, 1, t)) AS day, unix_micros(timestampadd(DAYOFYEAR, -1, t)) AS dayofyear, unix_micros(timestampadd(HOUR, 24, t)) AS hour, unix_micros(timestampadd(MINUTE, -90, t)) AS minute, unix_micros(timestampadd(MILLISECOND, 1, t)) AS millisecond,
  timestampdiff(HOUR, t, t2), timestampdiff(DAY, t, t2), timestampdiff(MONTH, t2, t), months_between(t, t2, false), to_date(date_format(t, 'yyyyMMdd'), 'yyyyMMdd')
  FROM VALUES (TIMESTAMP '2020-01-01 00:10:00'), (TIMESTAMP '1969-12-31 23:59:59.999999'), (NULL) v(t),
  VALUES (TIMESTAMP '2020-06-15 12:00:00') w(t2)

SET spark.sql.session.timeZone = Europe/Paris
SELECT t, from_utc_timestamp(t, 'America/New_York'), to_utc_timestamp(t, 'America/New_York'), from_utc_timestamp(t, 'PST'), to_utc_timestamp(t, 'GMT+1'), from_utc_timestamp(t, NULL),
  convert_timezone('America/New_York', 'Asia/Kolkata', t), convert_timezone('-03:30', t)
  FROM VALUES (TIMESTAMP '2020-03-08 02:30:00Z'), (TIMESTAMP '2020-11-01 01:30:00Z'), (TIMESTAMP '2020-11-01 01:30:00'), (TIMESTAMP '1500-03-01'), (NULL) v(t)
SELECT z, t, from_utc_timestamp(t, z), to_utc_timestamp(t, z), convert_timezone(z, 'UTC', t), make_timestamp(2020, 3, 8, 2, 30, 0, z)
  FROM VALUES ('America/New_York'), ('EST'), ('+1:30'), ('UTC'), (NULL) w(z), VALUES (TIMESTAMP '2020-03-08 02:30:00Z'), (TIMESTAMP '2020-11-01 01:30:00Z') v(t)
SELECT from_utc_timestamp(TIMESTAMP '2020-01-01', z) FROM VALUES ('Mars/Olympus') t(z)
REFUSED SELECT to_utc_timestamp(TIMESTAMP '2020-01-01', 'Mars/Olympus')
SELECT make_timestamp(2020, m, d, 2, 30, 0), make_timestamp_ntz(2020, m, d, 2, 30, 0), unix_seconds(make_timestamp_ltz(2020, m, d, 2, 30, 0)), make_timestamp(make_date(2020, m, d))
  FROM VALUES (3, 29), (10, 25) t(m, d)
SELECT s, unix_timestamp(s), to_timestamp(s, 'yyyy-MM-dd HH:mm:ss'), to_timestamp_ntz(s, 'yyyy-MM-dd HH:mm:ss'), to_date(s, 'yyyy-MM-dd HH:mm:ss'), from_unixtime(unix_timestamp(s), 'HH:mm XXX VV')
  FROM VALUES ('2020-03-29 02:30:00'), ('2020-10-25 02:30:00'), ('1900-01-01 00:00:00'), (NULL) t(s)
SELECT s, to_date(s, 'yyyy-MM-dd HHX'), to_timestamp(s, 'yyyy-MM-dd HHX'), to_timestamp_ntz(s, 'yyyy-MM-dd HHX') FROM VALUES ('2020-01-01 01+09'), ('2020-01-01 23Z') t(s)
SELECT to_timestamp(n, 'y'), to_date(n, 'y'), to_timestamp_ntz(t, 'y'), to_timestamp_ntz(d, 'y'), to_date(d, 'y'), to_timestamp_ntz(t), unix_timestamp(d), timestampadd(HOUR, 1, n), date_trunc('hour', n)
  FROM VALUES (TIMESTAMP_NTZ '2020-03-29 02:30:00', TIMESTAMP '2020-01-01', DATE '2020-01-01') v(n, t, d)
