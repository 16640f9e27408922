SELECT to_json(struct(s)), to_json(array(s)), to_json(map(coalesce(s, 'k'), s))
  FROM VALUES (''), ('a"b\\c/'), ('\n\t\r\b\u000c\u0001\u001f\u007f'), ('é😀\u2028'), (NULL) t(s)
SELECT to_json(struct(d, float(d) AS f))
  FROM VALUES (0D), (-0D), (1D), (0.1D), (1e7), (1.5e-4), (1e300), (double('NaN')), (double('-Infinity')), (NULL) t(d)
SELECT to_json(struct(a, b, c, d)) FROM VALUES (1.50, 0.05, 0.00000001, -12345678901234567890123456789012345678), (0, 0, 0, 0) t(a, b, c, d)
SELECT to_json(struct(b, y, l, x, n)) FROM VALUES (true, 1Y, -9223372036854775808L, X'0102FF', NULL), (NULL, NULL, NULL, X'', NULL) t(b, y, l, x, n)
SELECT to_json(struct(a, b, c)) FROM VALUES (INTERVAL '1 02:03:04.5' DAY TO SECOND, INTERVAL 14 MONTH, make_interval(1, 2, 0, 3)) t(a, b, c)
SELECT to_json(s), to_json(s, map('ignoreNullFields', 'false')), to_json(s, map('pretty', 'true')) FROM VALUES
  (named_struct('a', array(array(1), NULL), 'b', map('k', named_struct('c', 1, 'd', array(named_struct('e', 'x')))))),
  (named_struct('a', array(), 'b', map('k', NULL))), (named_struct('a', NULL, 'b', map())), (NULL) t(s)
SELECT to_json(named_struct('a"b', i, 'a"b', i, '', i, '$1', i)) FROM VALUES (1) t(i)
SELECT to_json(map(i, i)), to_json(map(i > 0, i)), to_json(map(i / 2, i)), to_json(map(array(i, 2), i)), to_json(map(struct(i, 'x'), i)),
  to_json(map(date_add(DATE '2024-01-01', i), i)) FROM VALUES (1) t(i)
SELECT to_json(struct(t, date(t) AS d, CAST(t AS TIMESTAMP_NTZ) AS n))
  FROM VALUES (TIMESTAMP '2024-07-01 01:02:03.456789'), (TIMESTAMP '1969-12-31 23:59:59.9999'), (TIMESTAMP '0001-01-01'), (TIMESTAMP '+12345-01-01'), (NULL) t(t)
SET spark.sql.session.timeZone = America/New_York
SELECT to_json(struct(t, date(t) AS d, CAST(t AS TIMESTAMP_NTZ) AS n)), to_json(struct(t), map('timeZone', 'Asia/Kolkata')),
  to_json(struct(t, date(t) AS d), map('timestampFormat', 'HH:mm "x"', 'dateFormat', 'd MMM yy'))
  FROM VALUES (TIMESTAMP '2024-07-01 01:02:03.456789'), (TIMESTAMP '2024-01-01') t(t)
SELECT to_json(1)
SELECT to_json('text')
SELECT to_json(NULL)
