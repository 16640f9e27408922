-- Literal patterns take DuckDB's shortcuts; those in a column are applied in Go.
SELECT t, date_format(t, 'yyyy-MM-dd HH:mm:ss.SSS') AS a, date_format(t, 'yy/M/d h:m:s a') AS b, date_format(t, 'EEE EEEE MMM MMMM D DDD') AS c,
  date_format(t, "yyyyMMdd'T'HHmmssXXX") AS d, date_format(t, 'SSSSSS SSSSSSSSS 100% é') AS e, date_format(t, 'y-QQ') AS f, date_format(t, '') AS g, date_format(t, NULL) AS h
  FROM VALUES (TIMESTAMP '2024-02-09 00:05:06.789012'), (TIMESTAMP '1969-12-31 12:59:59.999999'), (TIMESTAMP '0001-01-01'), (TIMESTAMP '0099-10-10 13:00:00'),
  (TIMESTAMP '-0044-03-15'), (TIMESTAMP '9999-12-31 23:59:59'), (TIMESTAMP '+12345-01-01'), (NULL) v(t)
SELECT n, from_unixtime(n), from_unixtime(n, 'dd.MM.yy') FROM VALUES (0L), (-1L), (1700000000L), (1700000000000L), (-62135596801L), (9223372036854775807L), (NULL) t(n)
SELECT date_format(d, 'MMMM yyyy'), date_format(s, 'HH'), from_unixtime(x), from_unixtime('12') FROM VALUES (DATE '2020-05-01', '2020-05-01 07:00', 1.9) t(d, s, x)
REFUSED SELECT date_format(DATE '2020-01-01', 'YYYY-ww')
REFUSED SELECT to_date('Mon', 'EEE')
SELECT date_format(DATE '2020-01-01', p) FROM VALUES ('YYYY') t(p)
SELECT try_to_timestamp('a', p) FROM VALUES ('bb') t(p)
SELECT s, try_to_date(s, 'yyyy-MM-dd') AS a, try_to_date(s, 'y-M-d') AS b, try_to_date(s, 'yyyyMMdd') AS c, try_to_date(s, 'M/d/yy') AS d, try_to_date(s, 'dd MMM yyyy') AS e,
  try_to_date(s, 'MMMM d, yyyy') AS f, try_to_date(s) AS g
  FROM VALUES ('2024-02-29'), ('2023-02-29'), ('2024-2-9'), (' 2024-02-29'), ('2024-02-29 '), ('2024-02-29 10:00'), ('0000-01-01'), ('-0001-01-01'), ('+12345-01-01'), ('20240229'), ('2024229'),
  ('1/2/69'), ('12/31/00'), ('13/1/20'), ('05 jan 2020'), ('05 January 2020'), ('MAY 5, 2020'), ('Sep 5, 2020'), ('２０２４-02-29'), (''), (NULL) t(s)
SELECT s, try_to_timestamp(s, 'yyyy-MM-dd HH:mm:ss') AS a, try_to_timestamp(s, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX") AS b, try_to_timestamp(s, 'M/d/yyyy h:mm a') AS c,
  try_to_timestamp(s, 'dd/MMM/yyyy:HH:mm:ss Z') AS d, try_to_timestamp(s, 'yyyy-MM-dd[ HH:mm[:ss]]') AS e, try_to_timestamp(s) AS f
  FROM VALUES ('2024-02-29 23:59:59'), ('2024-02-29 24:00:00'), ('2024-02-29 23:59:60'), ('2024-02-29 1:02:03'), ('2024-02-29 01:02'), ('2024-02-29T01:02:03.4Z'), ('2024-02-29t01:02:03.456-05:30'),
  ('2024-02-29T01:02:03.4567Z'), ('2/9/2024 12:05 AM'), ('2/9/2024 12:05 pm'), ('2/9/2024 0:05 AM'), ('2/9/2024 13:05 PM'), ('10/Oct/2000:13:55:36 -0700'), ('10/Oct/2000:13:55:36 +1900') t(s)
SELECT s, p, try_to_timestamp(s, p) FROM VALUES ('2020 366', 'yyyy DDD'), ('2021 366', 'yyyy DDD'), ('10:20', 'HH:mm'), ('24', 'kk'), ('11 PM', 'KK a'), ('5', 'h'), ('PM', 'a'), ('44 BC', 'y G'),
  ('2020 Europe/Paris', 'yyyy VV'), ('2020-07 EST', 'yyyy-MM z'), ('2020 GMT+8', 'yyyy O'), ('2020 +01:02:03', 'yyyy XXXXX'), ('2020 2021', 'yyyy yyyy'), ('1.123456789', 's.SSSSSSSSS'),
  ('20200102030405678', 'yyyyMMddHHmmssSSS'), ('02-29', 'MM-dd'), ('Feb', 'LLL'), ('', ''), ('2020', NULL) t(s, p)
SELECT to_date(n, 'yyyyMMdd'), to_timestamp(n), try_to_timestamp(n), to_timestamp_ltz(n / 2), to_timestamp_ntz(n, 'yyyyMMdd'), to_date(2020) FROM VALUES (20240229) t(n)
SELECT unix_timestamp(20200101, 'yyyyMMdd')
SELECT unix_timestamp(s, 'yyyy-MM-dd HH:mm:ss.S'), to_unix_timestamp(timestamp(s)) FROM VALUES ('1969-12-31 23:59:58.5') t(s)
SHAPE SELECT unix_timestamp()

SET spark.sql.ansi.enabled = both
SELECT to_date(s, 'yyyy-MM-dd') FROM VALUES ('2024-2-9') t(s)
SELECT to_timestamp(s, 'yyyy-MM-dd'), to_timestamp_ntz(s, 'yyyy-MM-dd') FROM VALUES ('2024-02-30') t(s)
SELECT unix_timestamp(s) FROM VALUES ('2024-02-09') t(s)
SELECT to_date(s), to_timestamp(s) FROM VALUES ('soon') t(s)

SET spark.sql.ansi.enabled = true
SET spark.sql.session.timeZone = America/New_York
SELECT p, date_format(TIMESTAMP '2024-07-04 00:05:06.789', p), date_format(TIMESTAMP '-0044-12-15 12:00:00', p)
  FROM VALUES ('G GGGG y'), ('y yy yyy yyyy yyyyy'), ('L LL LLL LLLL'), ('Q QQ QQQ QQQQ q'), ('D DD F E'), ('h K k H'), ('S SS SSSS'), ('VV z zzzz'), ('O OOOO'), ('X XX XXX XXXX XXXXX'),
  ('x xx xxx'), ('Z ZZZZ ZZZZZ'), ("'o''clock' [HH[:mm]]"), (NULL) t(p)
