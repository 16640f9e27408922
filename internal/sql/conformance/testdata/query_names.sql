-- The names of results.
SELECT 1 + a, -a, +a, ~a, NOT true, a IS NULL, a IS NOT NULL, a > 1 IS TRUE, a > 1 IS NOT FALSE, a BETWEEN 1 AND 2, a IN (1, 2), a NOT IN (1),
  'x' LIKE 'y', 'x' LIKE 'y' ESCAPE '#', 'x' ILIKE 'y', 'x' RLIKE 'y', 'a' || 'b', a DIV 2, a % 2, a <> 1, a <=> 1, a << 1, a >>> 1, a & 1,
  true AND false AND true AND true, CASE WHEN a = 1 THEN 1 ELSE 2 END, CASE a WHEN 1 THEN 2 END, a IS DISTINCT FROM 2, (a > 1) IS UNKNOWN
  FROM VALUES (1) t(a)
SELECT CAST(a AS STRING), CAST(a + 1 AS STRING), TRY_CAST(a AS STRING), a::DOUBLE, s.x, named_struct('q', 1).q, array(1)[0], t.A, abs(t.A), abs(S.X), (a, a),
  CAST(s.x AS STRING), 1 + CAST(a AS STRING), m['k'], m.k, abs(m.k), s['x'], CAST(t.a AS DECIMAL(5, 2)), CAST(array(a) AS ARRAY<STRING>), CAST(s AS STRUCT<y: DOUBLE>),
  CAST(CAST(a AS STRING) AS INT), TRY_CAST(a + 1 AS BIGINT), struct(a, 1 AS b), struct(t.*), transform(array(s), e -> e.x + a), UPPER('a')
  FROM (SELECT 1 a, named_struct('x', 1) s, map('k', 1) m) t
SELECT NULL, 1.50, 1e2, 1L, 1f, -1, 'it', true, DATE '2020-01-01', TIMESTAMP '2020-01-01', TIMESTAMP_NTZ '2020-01-01 01:00:00', INTERVAL 1 DAY, INTERVAL '1-2' YEAR TO MONTH, X'AB'
SELECT (SELECT 1), EXISTS (SELECT 1), a IN (SELECT 1), (SELECT max(id) FROM range(3) WHERE id = a) FROM VALUES (1) t(a)
SELECT count(*), COUNT(1), count(DISTINCT a), sum(a) FILTER (WHERE a > 1), first(a) IGNORE NULLS, grouping(a), grouping_id(),
  percentile_cont(0.5) WITHIN GROUP (ORDER BY a), percentile_disc(0.5) WITHIN GROUP (ORDER BY a DESC) FROM VALUES (1) t(a) GROUP BY ROLLUP (a)
SELECT row_number() OVER (PARTITION BY a ORDER BY a DESC), sum(a) OVER (ORDER BY a), sum(a) OVER (ORDER BY a ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING), lag(a) OVER w,
  lead(a, 2) OVER w, rank() OVER w, sum(a) OVER (PARTITION BY a), ntile(2) OVER w, cume_dist() OVER w, nth_value(a, 1) IGNORE NULLS OVER w, count(*) OVER ()
  FROM VALUES (1) t(a) WINDOW w AS (ORDER BY a)
SHAPE SELECT current_date, current_timestamp
SELECT current_date FROM VALUES (1) t(current_date)

-- Finding columns.
SELECT `first name`, T.`FIRST NAME` FROM (SELECT 'x' AS `First Name`) t
SELECT t.t, t.t.t FROM (SELECT named_struct('t', 1) t) t
SELECT a FROM (SELECT a, a FROM VALUES (1) t(a))
SELECT a FROM (SELECT 1 a, 2 a)
SELECT * FROM (SELECT 1 a, 2 a)
SELECT a FROM VALUES (1) l(a), VALUES (1) r(a)
SELECT t.a FROM (SELECT a FROM VALUES (1) t(a)) u
SELECT xs.x, xs[0].x FROM (SELECT array(named_struct('x', 1), named_struct('x', 2)) xs)
SELECT s.y FROM (SELECT named_struct('x', 1) s)
SELECT a.b FROM VALUES (1) t(a)
SELECT * FROM VALUES (1, 2) t(a)
SELECT transform(xs, a -> transform(xs, b -> a * 10 + b + c)) v FROM VALUES (array(1, 2), 7, 100) t(xs, a, c)
SELECT transform(array(1), x -> (SELECT 1)) v

-- Stars.
SELECT t.*, s.*, t.s.* FROM (SELECT 1 a, named_struct('x', 2, 'y', 3) s) t
SELECT * EXCEPT (b, t.c) FROM VALUES (1, 2, 3) t(a, b, c)
SELECT * EXCEPT (s.x, s.n.p) FROM (SELECT 1 a, named_struct('x', 2, 'y', 3, 'n', named_struct('p', 4, 'q', 5)) s)
SELECT * EXCEPT (s.x) FROM (SELECT CAST(NULL AS STRUCT<x: INT, y: INT>) s)
SELECT s.* EXCEPT (x) FROM (SELECT named_struct('x', 2, 'y', 3) s)
SELECT * EXCEPT (z) FROM VALUES (1) t(a)
SELECT * EXCEPT (a, a) FROM VALUES (1, 2) t(a, b)
SELECT array(*) v, struct(* EXCEPT (a)) w FROM VALUES (1, 2) t(a, b)
SELECT count(DISTINCT *) v FROM VALUES (1, 2), (1, NULL), (1, 2) t(a, b)
SELECT u.* FROM VALUES (1) t(a)

-- Lateral aliases.
SELECT a + 1 AS b, b * 2 AS c, b + c AS d, a + 1 AS a, a * 10 AS e FROM VALUES (1) t(a)
SELECT named_struct('x', a) s, s.x + 1 y, y FROM VALUES (1) t(a)
SELECT 1 x, sum(a) + x y, y + 1 FROM VALUES (1) t(a)
SELECT a, rank() OVER (ORDER BY a) r, r + 1 n FROM VALUES (5), (6) t(a)
SELECT bool_and(r = copy) v FROM (SELECT rand() r, r AS copy FROM range(100))
SELECT 1 x, 2 x, x
SELECT b + 1 c, 1 b
SELECT a + 1 x, sum(x) FROM VALUES (1) t(a) GROUP BY a
SELECT a + 1 x, sum(x) OVER () FROM VALUES (1) t(a)
SELECT a + 1 x FROM VALUES (1) t(a) WHERE x > 1

-- ORDER BY and LIMIT.
SELECT a FROM VALUES (2), (NULL), (1) t(a) ORDER BY a
SELECT a FROM VALUES (2), (NULL), (1) t(a) ORDER BY a DESC
SELECT a FROM VALUES (2), (NULL), (1) t(a) ORDER BY 1 NULLS LAST LIMIT 1 + 1 OFFSET 1
SELECT -a AS a FROM VALUES (1), (2) t(a) ORDER BY a
SELECT -a AS a FROM VALUES (1), (2) t(a) ORDER BY t.a + 0
SELECT a FROM VALUES (1, 9), (2, 8), (3, 7) t(a, b) ORDER BY b LIMIT 2
SELECT a, b FROM VALUES (1, 2), (1, 1), (0, 5) t(a, b) ORDER BY ALL DESC
SELECT a FROM VALUES (array(1, 2)), (array(1, NULL)), (NULL), (array(1)) t(a) ORDER BY a
SELECT a FROM VALUES (2), (1) t(a) ORDER BY 'x', a
SELECT DISTINCT t.a FROM VALUES (2), (1), (2) t(a) ORDER BY t.a
SELECT DISTINCT a AS b FROM VALUES (2), (1), (2) t(a) ORDER BY b + 1 DESC
SELECT DISTINCT a FROM VALUES (1, 2) t(a, b) ORDER BY b
SELECT DISTINCT map(1, 2)
SELECT a FROM VALUES (1) t(a) ORDER BY 2
SELECT a FROM VALUES (1) t(a) ORDER BY max(a)
SELECT map(1, 2) m ORDER BY m
SELECT * FROM range(3) LIMIT -1
SELECT * FROM range(3) LIMIT 0
SELECT /*+ REPARTITION(3) */ a FROM VALUES (1) t(a) CLUSTER BY a

-- VALUES and range.
VALUES (1, NULL), (2.5, 'a')
VALUES (1), ('2')
VALUES (1), (2, 3)
SELECT * FROM range(10, 0, -4)
SELECT r.n FROM range(1, 2 * 2) r(n)
SELECT * FROM range(0, 3, 0)
SELECT 1 WHERE 1
SELECT count(*) v FROM (FROM range(10)) TABLESAMPLE (3 ROWS)
SELECT count(*) v FROM (FROM range(10)) TABLESAMPLE (100 PERCENT)
REFUSED SELECT * FROM (FROM range(10)) TABLESAMPLE (50 PERCENT) REPEATABLE (1)
SELECT DATE 'tomorrow or so'
SELECT input_file_name()
SELECT monotonically_increasing_id()

-- Pipes.
FROM VALUES (1, 'a'), (2, 'a'), (3, 'b') t(n, k) |> WHERE n > 1 |> EXTEND n * 2 AS d |> SET n = n + d |> DROP d |> AGGREGATE sum(n) AS s GROUP BY k |> ORDER BY s DESC |> LIMIT 1
FROM VALUES (1) l(a) |> JOIN VALUES (1, 2) r(a, b) USING (a) |> SELECT a + b AS c |> UNION ALL SELECT 7
