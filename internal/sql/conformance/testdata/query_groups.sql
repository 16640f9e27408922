SELECT k, count(*), sum(x), avg(x) FROM VALUES ('a', 1), ('a', 2), (NULL, 3), (NULL, NULL) t(k, x) GROUP BY k
SELECT upper(k) u, count(1) n FROM VALUES ('a'), ('A') t(k) GROUP BY u
SELECT a + b + 1 v, 2 * (b + a) w FROM VALUES (1, 2), (2, 1) t(a, b) GROUP BY a + b
SELECT a % 2 AS a, count(*) n FROM VALUES (1), (3) t(a) GROUP BY a
SELECT a % 2, 'x', count(*) FROM VALUES (1), (3) t(a) GROUP BY 1, 2
SELECT a % 2 m, b, 1 one, sum(a) + 1 s FROM VALUES (1, 1), (3, 1) t(a, b) GROUP BY ALL
SELECT count(*) n FROM range(0) GROUP BY ALL
SELECT 1 one, count(*) n FROM range(0) GROUP BY ALL
SELECT count(*) n FROM range(0) GROUP BY 'x'
SELECT s.x, count(*) n FROM (SELECT named_struct('x', id % 2, 'y', id) s FROM range(3)) GROUP BY s.x
SELECT transform(xs, x -> x + 1) v FROM VALUES (array(1)), (array(1)) t(xs) GROUP BY transform(xs, y -> y + 1)
SELECT transform(collect_list(a), x -> x + k) v FROM VALUES (1, 10) t(a, k) GROUP BY k
SELECT count(*) n FROM VALUES (map(1, 2, 3, 4)), (map(3, 4, 1, 2)) t(m) GROUP BY m
SELECT count(*) n FROM VALUES (0.0d), (-0.0d), (double('NaN')), (double('NaN')) t(x) GROUP BY x
SELECT * FROM VALUES (1, 2), (1, 2) t(a, b) GROUP BY a, b, a
SELECT a, b FROM VALUES (1, 2) t(a, b) GROUP BY a
SELECT a, count(*) FROM VALUES (1) t(a)
SELECT count(*) n FROM VALUES (1) t(a) GROUP BY n
SELECT count(*) FROM VALUES (1) t(a) GROUP BY 2
SELECT max(count(*)) FROM range(1)
SELECT 1 FROM range(1) WHERE count(*) > 0
SELECT abs(DISTINCT id) FROM range(1)

-- HAVING and ORDER BY.
SELECT k FROM VALUES ('a', 1), ('a', 2), ('b', 5) t(k, x) GROUP BY k HAVING count(*) > 1
SELECT k, sum(x) AS x FROM VALUES ('a', 1), ('a', 2), ('b', 2) t(k, x) GROUP BY k HAVING x > 2
SELECT k, sum(x) AS x FROM VALUES ('a', 1), ('a', 2), ('b', 3) t(k, x) GROUP BY k HAVING max(x) > 2
SELECT a + 1 AS a FROM VALUES (1), (2) t(a) GROUP BY a HAVING a > 1
SELECT a DIV 10 AS a FROM VALUES (5), (25) t(a) GROUP BY a DIV 10 HAVING A DIV 10 > 1
SELECT a DIV 10 AS a FROM VALUES (5), (25) t(a) GROUP BY 1 HAVING a < 2
SELECT k, 10 DIV sum(x) v FROM VALUES ('a', 0), ('b', 5) t(k, x) GROUP BY k HAVING sum(x) <> 0
SELECT 1 v FROM range(3) HAVING true
SELECT k FROM VALUES ('a', 1) t(k, x) GROUP BY k HAVING x > 0
SELECT k FROM VALUES ('a', 1), ('a', 2), ('b', 5), ('c', 0) t(k, x) GROUP BY k ORDER BY sum(x) DESC
SELECT count(*) n FROM VALUES ('b'), ('a'), ('a') t(k) GROUP BY k ORDER BY k
SELECT k, count(*) FROM VALUES ('b'), ('a'), ('a') t(k) GROUP BY k ORDER BY `count(1)`
SELECT k, sum(x) s FROM VALUES (1, 1), (2, 5) t(k, x) GROUP BY k HAVING EXISTS (SELECT 1 FROM range(3) WHERE id = sum(x))

-- Grouping sets.
SELECT a, b, sum(x) s, grouping(a) ga, grouping_id() g, grouping_id(a, b) h FROM VALUES (1, 1, 1), (1, NULL, 2), (2, 1, 4) t(a, b, x) GROUP BY ROLLUP (a, b)
SELECT a, b, sum(a) s FROM VALUES (1, 1), (2, 1) t(a, b) GROUP BY a, b WITH CUBE
SELECT a, b, c, count(*) n FROM VALUES (1, 2, 3) t(a, b, c) GROUP BY a, ROLLUP (b), GROUPING SETS (c, (), ())
SELECT a, b, c, grouping_id() g FROM VALUES (1, 2, 3) t(a, b, c) GROUP BY GROUPING SETS ((c, a), CUBE (b), ROLLUP ((a, b), c))
SELECT a, b, grouping_id() g FROM VALUES (1, 2) t(a, b) GROUP BY b, a GROUPING SETS ((a), ())
SELECT a + 1 k, count(*) n FROM VALUES (1), (2) t(a) GROUP BY ROLLUP (k) HAVING grouping_id() = 1
SELECT a, count(*) n FROM VALUES (1), (2) t(a) GROUP BY ROLLUP (1) ORDER BY grouping(a) DESC, a
SELECT a, count(*) n FROM VALUES (1) t(a) WHERE a > 1 GROUP BY ROLLUP (a)
SELECT count(*) n FROM range(2) GROUP BY GROUPING SETS ((), ())
SELECT a FROM VALUES (1), (2) t(a) GROUP BY CUBE (a) HAVING a IS NULL
SELECT grouping(a) FROM VALUES (1) t(a) GROUP BY a
SELECT grouping(b) FROM VALUES (1, 2) t(a, b) GROUP BY ROLLUP (a)

-- PIVOT and UNPIVOT.
SELECT * FROM VALUES ('a', 'x', 1), ('a', 'y', 2), ('b', 'x', 3) t(k, c, v) PIVOT (sum(v) FOR c IN ('x', 'y'))
SELECT * FROM VALUES (1, 'a', 2), (1, NULL, 3) t(k, p, v) PIVOT (sum(v) s, count(*), max(v) + 1 FOR p IN ('a', NULL, 'z' zz))
SELECT * FROM VALUES (1, 'a', 2) t(k, p, v) PIVOT (count(v) n, max(string(v)) m FOR p IN ('a', 'z'))
SELECT * FROM VALUES (1, 'a', 2, 5), (1, NULL, 3, 6) t(k, p, q, v) PIVOT (count(v) FOR (p, q) IN (('a', 2), ('b', 3) AS b3))
SELECT `1` + `2` v FROM VALUES (1L, 2), (2L, 3) t(p, v) PIVOT (avg(v) FOR p IN (1, 2))
SELECT * FROM VALUES (1, 2) t(p, v) PIVOT (v FOR p IN (1))
SELECT * FROM VALUES ('a', 1, NULL, 2.5) t(k, x, y, z) UNPIVOT (v FOR c IN (x, y, z AS zed))
SELECT u.* FROM VALUES ('a', 1, NULL) t(k, x, y) UNPIVOT INCLUDE NULLS (v FOR c IN (X, y)) u
SELECT * FROM VALUES (1, 2, 3, 4), (NULL, NULL, NULL, 5) t(a, b, c, d) UNPIVOT ((x, y) FOR n IN ((a, b), (c, d) AS z))
SELECT * FROM VALUES (1, 'a') t(x, y) UNPIVOT (v FOR c IN (x, y))
