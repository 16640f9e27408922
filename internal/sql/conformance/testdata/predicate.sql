SELECT a, b, a = b, a != b, a <=> b, a < b, a >= b, a IN (b), nullif(a, b), greatest(a, b), least(a, b)
  FROM VALUES (''), ('a'), ('B'), ('é'), ('😀'), ('ｚ'), (NULL) l(a),
  VALUES (''), ('a'), ('B'), ('é'), ('😀'), ('ｚ'), (NULL) r(b)
SELECT a, b, a = b, a != b, a <=> b, a < b, a >= b, a IN (b), nullif(a, b), greatest(a, b), least(a, b)
  FROM VALUES (X''), (X'7F'), (X'80') l(a),
  VALUES (X''), (X'7F'), (X'80') r(b)
SELECT a, b, a = b, a != b, a <=> b, a < b, a >= b, a IN (b), nullif(a, b), greatest(a, b), least(a, b)
  FROM VALUES (true), (false), (NULL) l(a),
  VALUES (true), (false), (NULL) r(b)
SELECT a, b, a = b, a != b, a <=> b, a < b, a >= b, a IN (b), nullif(a, b), greatest(a, b), least(a, b)
  FROM VALUES (array()), (array(1)), (array(NULL)), (array(1, NULL)), (array(1, 2)), (NULL) l(a),
  VALUES (array()), (array(1)), (array(NULL)), (array(1, NULL)), (array(1, 2)), (NULL) r(b)
SELECT a, b, a = b, a != b, a <=> b, a < b, a >= b, a IN (b), nullif(a, b), greatest(a, b), least(a, b)
  FROM VALUES (struct(1 p, 'a' q)), (struct(1 p, NULL q)), (struct(NULL p, NULL q)), (NULL) l(a),
  VALUES (struct(1 p, 'a' q)), (struct(1 p, NULL q)), (struct(NULL p, NULL q)), (NULL) r(b)
SELECT a, b, a = b, a != b, a <=> b, a < b, a >= b, a IN (b), nullif(a, b)
  FROM VALUES (array(0D)), (array(-0D)), (array(double('NaN'))) l(a),
  VALUES (array(0D)), (array(-0D)), (array(double('NaN'))) r(b)
SELECT a, b, a AND b, a OR b, NOT a, a AND b AND a, a OR b OR a OR b OR a, equal_null(a, b), isnull(a), isnotnull(a), if(a, 1, 2.5)
  FROM VALUES (true), (false), (NULL) l(a),
  VALUES (true), (false), (NULL) r(b)

-- Mixed types
SET spark.sql.ansi.enabled = both
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES ('1', 1) t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES ('1.1', 1) t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES ('x', 1) t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (1.10, '1.1') t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES ('0.1', 0.1F) t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (16777217, 16777216F) t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (9007199254740993L, 9007199254740992D) t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (0.1, 0.1F) t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (DATE '2024-01-01', '2024-1-1 10:00') t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (TIMESTAMP '2024-01-01', '2024-01-01') t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (DATE '2024-01-01', TIMESTAMP '2024-01-01 00:00:01') t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (true, 'true') t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (X'61', 'a') t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (array(1), array(1L)) t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (struct(1 p), struct(1 q)) t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (map(1, 1), map(1, 1)) t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (DATE '2024-01-01', 1) t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (INTERVAL 1 DAY, INTERVAL 24 HOURS) t(a, b)
SELECT a = b, a < b, a IN (b), nullif(a, b)
  FROM VALUES (NULL, NULL) t(a, b)
SELECT a = b
  FROM VALUES (true, 1), (true, 2) t(a, b)
SELECT a < b
  FROM VALUES (true, 1) t(a, b)
SELECT x AND true
  FROM VALUES ('true') t(x)
SELECT if(x, 1, 2)
  FROM VALUES (1) t(x)
SELECT coalesce(a, b), nvl2(a, b, a), CASE WHEN a IS NULL THEN a ELSE b END
  FROM VALUES ('1', 2) t(a, b)
SELECT greatest(a, b)
  FROM VALUES ('1', 2) t(a, b)
SELECT coalesce(a, b), nvl2(a, b, a), CASE WHEN a IS NULL THEN a ELSE b END
  FROM VALUES ('1', 2.5) t(a, b)
SELECT greatest(a, b)
  FROM VALUES ('1', 2.5) t(a, b)
SELECT coalesce(a, b), nvl2(a, b, a), CASE WHEN a IS NULL THEN a ELSE b END
  FROM VALUES (1, 1F) t(a, b)
SELECT greatest(a, b)
  FROM VALUES (1, 1F) t(a, b)
SELECT coalesce(a, b), nvl2(a, b, a), CASE WHEN a IS NULL THEN a ELSE b END
  FROM VALUES (DATE '2024-01-01', '2024-01-02') t(a, b)
SELECT greatest(a, b)
  FROM VALUES (DATE '2024-01-01', '2024-01-02') t(a, b)
SELECT coalesce(a, b), nvl2(a, b, a), CASE WHEN a IS NULL THEN a ELSE b END
  FROM VALUES (true, 1) t(a, b)
SELECT greatest(a, b)
  FROM VALUES (true, 1) t(a, b)

SET spark.sql.ansi.enabled = true
SELECT x BETWEEN 1 AND 2, x NOT BETWEEN 1.5 AND 2D, x BETWEEN NULL AND 1, x IN (1, NULL), x NOT IN (1, 2.0), x IN ('1', 3L),
  CASE x WHEN 1 THEN 'one' WHEN 2 THEN 'two' END, nvl(x, 1.5), ifnull(x, 0), nullifzero(x), zeroifnull(x), least(x, 1.5, NULL), isnan(x),
  (x, 1) IN ((1, 1), (NULL, 1))
  FROM VALUES (0), (1), (2), (NULL) t(x)
SELECT x IN (0D, 1D), x IN (double('NaN'), 5D), x BETWEEN 0 AND double('Inf'), isnan(x), nullif(x, 0)
  FROM VALUES (0D), (double('NaN')), (double('Inf')), (NULL) t(x)

-- What comes first guards what follows.
SELECT x <> 0 AND 1 / x > 0, x = 0 OR 1 / x > 0, x IS NOT NULL AND x <> 0 AND 2 % x = 0 AND 1 / x > 0, if(x = 0, 0, 1 / x), coalesce(x, 1 / x),
  CASE WHEN x = 0 THEN 0 WHEN 1 / x > 0 THEN 1 END
  FROM VALUES (0), (1), (-2), (NULL) t(x)
SELECT count(*) FROM range(50000) WHERE id % 2 <> 0 AND 1 / (id % 2) > 0
SELECT count(*) FROM range(50000) WHERE id % 2 = 0 OR 1 / (id % 2) > 0
SELECT count(*) FROM (SELECT if(id % 2 = 0, 'x', '1') s FROM range(50000)) WHERE s RLIKE '^[0-9]+$' AND CAST(s AS INT) > 0
SELECT count(*) FROM (SELECT if(id % 2 = 0, 'x', '1') s FROM range(50000)) WHERE s NOT IN ('x', 'y') AND CAST(s AS INT) = 1
SELECT count(*) FROM range(50000) WHERE id % 2 <> 0 AND CASE WHEN id % 2 = 0 THEN raise_error('even') ELSE true END
SELECT count(*) FROM VALUES ('xx', 0), ('1', 0) t(s, n) WHERE length(s) = 1 AND CAST(s AS INT) > n
SELECT count(*) FROM range(50000) WHERE id % 2 <> 0 AND id / (id % 2) > id - 1
SELECT x <> 0 AND 1 / x > (SELECT min(id) FROM range(2)) v FROM VALUES (0), (1) t(x)
SELECT s, sum(x) <> 0 AND 1 / sum(x) > 0 v FROM VALUES ('a', 0), ('b', 1) t(s, x) GROUP BY s HAVING sum(x) = 0 OR 1 / sum(x) > 0
SELECT count(*) FROM range(1000) WHERE NOT (rand() BETWEEN 0 AND 1.0)
SELECT coalesce(a, int(s)), nvl(b, int(s)), coalesce(a, b, int(s), 0) FROM VALUES (1, 2, 'x'), (NULL, 3, '1') t(a, b, s)
