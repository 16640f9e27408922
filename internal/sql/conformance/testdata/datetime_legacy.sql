SET spark.sql.legacy.timeParserPolicy = LEGACY

-- Weeks, at both ends of years that start on each weekday.
SELECT y, array_join(transform(sequence(-8, 8), n -> date_format(make_date(y, 1, 1) + n, 'YYYY-ww/YY W F u')), ' ') v
  FROM VALUES (2017), (2018), (2019), (2020), (2021), (2022), (2026) t(y)
SELECT date_format(t, 'yyyy-MM-dd HH:mm:ss.SSS') a, date_format(t, 'y yy yyy yyyyy M MMM MMMMM LLL ddd D') b, date_format(t, 'S SS SSSSSS') c,
  date_format(t, 'EEEEE E aa G k K hhh') d, date_format(t, "[HH] #'T'{mm} ZZZZ X XXX z") e, date_format(t, 'ss.SSSSSS') f, from_unixtime(unix_seconds(t), 'u') g,
  to_char(t, 'YYYY') h FROM VALUES (TIMESTAMP '2024-12-30 00:07:08.045678'), (TIMESTAMP '1999-03-07 13:00:00.9'), (NULL) t(t)
SET spark.sql.ansi.enabled = false
SELECT s, to_date(s, 'yyyy-MM-dd') a, to_timestamp(s, 'yyyy-MM-dd HH:mm:ss') b, unix_timestamp(s) c, to_timestamp(s, 'yyyy-MM-dd HH:mm:ss.SSS') d,
  to_timestamp(s, 'yyyy-mm-dd hh:mm') e, to_timestamp_ntz(s, 'yyyy-MM-dd') f
  FROM VALUES ('2024-03-05'), ('2024-3-5'), (' 2024- 3-05x'), ('2024-03-05 7:8:9'), ('2024-03-05 17:08:09.5'), ('2024-03-05 12:08:09.123456'), ('2024-02-30'),
  ('2024-13-01'), ('2024-03-05 24:00:00'), ('2024-03-05T10:00:00Z'), ('2024/03/05'), ('0000-01-01'), ('1900-001-01'), (''), (NULL) t(s)
SELECT s, to_date(s, 'yyyyMMdd') a, to_date(s, 'yyMMdd') b, to_date(s, 'yyyyDDD') c, to_timestamp(s, 'yyyyMMddHHmm') d
  FROM VALUES ('20240305'), ('2024035'), ('990305'), ('2024 305'), ('202403051230'), ('2024') t(s)
SELECT s, to_date(s, 'MM/dd/yy') a, to_date(s, 'M/d/y') b, to_timestamp(s, 'MM/dd/yyyy hh:mm:ss aa') c, to_timestamp(s, 'MM/dd/yyyy HH:mm:ss a') d
  FROM VALUES ('3/5/99'), ('03/05/24'), ('3/5/2024 1:02:03 pm'), ('3/5/2024 12:02:03 AM'), ('3/5/2024 13:02:03 PM'), ('3/5/2024 0:02:03 AM') t(s)
SELECT s, to_timestamp(s, 'EEE MMM dd HH:mm:ss Z yyyy') a, to_date(s, 'dd-MMM-yyyy') b, to_date(s, 'dd-MMMM-yyyy') c
  FROM VALUES ('Tue Mar 05 10:00:00 +0130 2024'), ('tuesday MARCH 5 10:00:00 UTC 2024'), ('Mon Mar 05 10:00:00 +0000 2024'), ('Tue Mar 05 10:00:00 GMT-8:00 2024'),
  ('Tue Mar 05 10:00:00 GMT 2024'), ('Tue Mar 05 10:00:00 +01:30 2024'), ('5-jun-2024'), ('05-June-2024'), ('05-06-2024'), ('05-Sept-2024') t(s)
SELECT s, to_timestamp(s, "yyyy-MM-dd'T'HH:mm:ssX") a, to_timestamp(s, "yyyy-MM-dd'T'HH:mm:ssXXX") b, to_timestamp(s, "yyyy-MM-dd'T'HH:mm:ssZ") c, to_timestamp(s, p) d
  FROM VALUES ('2024-03-05T10:00:00Z', 'yyyy'), ('2024-03-05T10:00:00+05:30', 'yyyy-M'), ('2024-03-05T10:00:00-0530', 'dd'), ('2024-03-05t10:00:00Z', NULL) t(s, p)
REFUSED SELECT to_date('2024-03-05', 'YYYY-MM-dd')
REFUSED SELECT from_json('{"d": "3/5/99"}', 'd DATE', map('dateFormat', 'M/d/yy'))

SET spark.sql.session.timeZone = America/New_York
SELECT s, unix_timestamp(s) a, to_date(s, 'yyyy-MM-dd HH:mm') b, date_format(to_timestamp(s), 'HH z Z') c
  FROM VALUES ('2024-03-10 02:30:00'), ('2024-03-10 01:30:00'), ('2024-11-03 01:30:00'), ('2024-11-02 12:00:00'), ('2024-07-01 23:30:00') t(s)

SET spark.sql.ansi.enabled = true
SELECT to_date(s, 'yyyy-MM-dd') a FROM VALUES ('2024-02-30') t(s)
SELECT try_to_timestamp(s, 'yyyy-MM-dd') a FROM VALUES ('2024-02-30'), ('2024-2-3 x') t(s)
