-- Joins.
SELECT * FROM VALUES (1), (2), (NULL) l(a) LEFT JOIN VALUES (1), (1), (3), (NULL) r(b) ON a = b
SELECT * FROM VALUES (1), (2), (NULL) l(a) RIGHT JOIN VALUES (1), (3), (NULL) r(b) ON a <=> b
SELECT * FROM VALUES (1), (4) l(a) FULL JOIN VALUES (0), (3) r(b) ON a < b OR a = b + 9
SELECT * FROM VALUES (1), (2), (NULL) l(a) LEFT SEMI JOIN VALUES (1), (1) r(b) ON a = b
SELECT * FROM VALUES (1), (2), (NULL) l(a) LEFT ANTI JOIN VALUES (1), (NULL) r(a) USING (a)
SELECT b FROM VALUES (1) l(a) LEFT SEMI JOIN VALUES (1) r(b) ON a = b
SELECT * FROM VALUES (1) l(a) LEFT JOIN (SELECT 7 b WHERE false) r
SELECT * FROM VALUES (1) x(a) LEFT JOIN (range(3) y(b) JOIN VALUES (2) z(c) ON b = c) ON a = b
SELECT * FROM VALUES (1), (2) l(a) LEFT JOIN VALUES (1), (2) r(b) ON a = b AND b IN (SELECT 2)
SELECT * FROM VALUES ('x', 1) l(p, k) JOIN VALUES (1L, 'y') r(K, q) USING (k)
SELECT *, l.k, r.k, l.*, r.* FROM VALUES (1, 'x') l(k, p) FULL JOIN VALUES (2L, 'y') r(k, q) USING (k)
SELECT k, * FROM VALUES (1, 'x') l(k, p) RIGHT JOIN VALUES (2, 'y') r(k, q) USING (k)
SELECT *, b.k FROM VALUES (1) a(k) FULL JOIN VALUES (2) b(k) USING (k) FULL JOIN VALUES (2), (3) c(k) USING (k)
SELECT * FROM VALUES (1, 2, 3) l(p, b, a) NATURAL JOIN VALUES (3, 2, 4) r(a, b, q)
SELECT * FROM VALUES (1) l(a) NATURAL JOIN VALUES (2) r(b)
SELECT * FROM VALUES (1) l(a) JOIN VALUES (1) r(b) USING (a)

-- Subqueries.
SELECT a, (SELECT count(*) FROM VALUES (1), (1) r(b) WHERE b = a) n, EXISTS (SELECT 1 FROM range(2) WHERE id = a) e FROM VALUES (1), (2), (NULL) l(a)
SELECT a FROM VALUES (1), (2), (NULL) l(a) WHERE a NOT IN (SELECT b FROM VALUES (1) r(b))
SELECT a FROM VALUES (1), (2), (NULL) l(a) WHERE a NOT IN (SELECT b FROM VALUES (1), (NULL) r(b))
SELECT a FROM VALUES (1), (NULL) l(a) WHERE a NOT IN (SELECT id FROM range(0))
SELECT a, a IN (SELECT b FROM VALUES (1), (NULL) r(b)) i, a NOT IN (SELECT b FROM VALUES (1), (NULL) r(b)) n FROM VALUES (1), (2), (NULL) l(a)
SELECT a FROM VALUES (1), (2), (NULL) l(a) WHERE (a IN (SELECT b FROM VALUES (1), (NULL) r(b))) IS NULL
SELECT a, NOT (a IN (SELECT int(NULL)) OR a = 1) v, if(a IN (SELECT 1), 'in', 'out') w, a IN (SELECT 1) AND a > 0 x FROM VALUES (1), (2), (NULL) l(a)
SELECT a, b FROM VALUES (1, 2), (1, 3), (1, NULL) l(a, b) WHERE (a, b) IN (SELECT * FROM VALUES (1, 2), (1, NULL))
SELECT a, b FROM VALUES (1, 2), (1, 3), (1, NULL), (2, NULL), (3, 1), (NULL, 9) l(a, b) WHERE (a, b) NOT IN (SELECT * FROM VALUES (1, 2), (3, NULL))
SELECT a FROM VALUES (1), (2) l(a) WHERE a IN (SELECT 1.0) OR a IN (SELECT '07' s)
SELECT (1, 2) IN ((1, 2), (3, 4)) v, (a, b) IN ((1, 3)) w FROM VALUES (1, 2) t(a, b)
SELECT a FROM VALUES (1), (2) l(a) WHERE NOT EXISTS (SELECT * FROM VALUES (1), (5) r(a) WHERE r.a = l.a)
SELECT EXISTS (SELECT count(*) FROM range(0)) v
SELECT (SELECT id FROM range(0)) v
SELECT (SELECT id FROM range(2)) v
SELECT (SELECT 1, 2) v
SELECT 1 IN (SELECT 1, 2) v
SELECT a, (SELECT b FROM VALUES (1, 5), (1, 4), (2, 7) r(k, b) WHERE k = a ORDER BY b LIMIT 1) v FROM VALUES (1), (3) l(a)
SELECT abs((SELECT min(id) FROM range(-3, 0))) % (SELECT 2) v
SELECT * FROM VALUES (1), (2) l(a), LATERAL (SELECT a + 1 b), LATERAL (SELECT b * 2 c, l.*)
SELECT * FROM VALUES (1), (5) l(a) LEFT JOIN LATERAL (SELECT id FROM range(3) WHERE id > a) r ON true
SELECT * FROM VALUES (1) l(a), (SELECT a)

-- Set operations.
SELECT 1 a, NULL b UNION ALL SELECT 2.5, 'x' UNION ALL SELECT 3L, NULL ORDER BY a DESC
SELECT a FROM VALUES (1), (1), (NULL), (NULL) t(a) UNION SELECT 1
SELECT a FROM VALUES (1), (1), (1), (2), (NULL) t(a) EXCEPT ALL SELECT 1 EXCEPT ALL SELECT NULL
SELECT a FROM VALUES (1), (1), (2), (NULL) t(a) INTERSECT ALL SELECT * FROM VALUES (1), (1), (1), (NULL)
SELECT 1 a UNION SELECT 2 INTERSECT SELECT 3
(SELECT id FROM range(5) ORDER BY id DESC LIMIT 1) UNION ALL (SELECT id FROM range(5) ORDER BY id LIMIT 1) ORDER BY 1 LIMIT 5
SELECT count(*) n FROM (SELECT 1, 2 UNION ALL SELECT 3, 4 UNION ALL SELECT * FROM VALUES (5, 6), (7, 8))
SELECT named_struct('a', 1) s UNION ALL SELECT named_struct('b', 2)
SELECT 1 UNION SELECT 1, 2
SELECT 1 UNION SELECT array(1)
SELECT map(1, 2) UNION SELECT map(1, 2)

-- Common table expressions.
WITH c(n) AS (SELECT id FROM range(3)), d AS (SELECT n + 1 m FROM c) SELECT * FROM c, d, c e WHERE c.n = m AND e.n = 0
WITH c AS (SELECT 1 a) SELECT * FROM (WITH c AS (SELECT a + 1 a FROM c) SELECT * FROM c) x, C
WITH c AS (SELECT id, rand() r FROM range(50)) SELECT count(*) n FROM c JOIN c d USING (id, r)
WITH c AS (SELECT id % 2 k, count(*) n FROM range(5) GROUP BY 1) SELECT k FROM c WHERE n = (SELECT max(n) FROM c)
SELECT a, (WITH c AS (SELECT id FROM range(4) WHERE id < a) SELECT count(*) FROM c) n FROM VALUES (2), (3) t(a)
WITH c AS (SELECT 1), c AS (SELECT 2) SELECT * FROM c
WITH c AS (SELECT * FROM c) SELECT * FROM c
WITH RECURSIVE t(n, f) AS (SELECT 1, 1L UNION ALL SELECT n + 1, f * (n + 1) FROM t WHERE n < 5) SELECT * FROM t
WITH RECURSIVE e(a, b) AS (VALUES (1, 2), (2, 3), (2, 4)), r AS (SELECT 1 node, array(1) path UNION ALL SELECT b, array_append(path, b) FROM r JOIN e ON a = node)
  SELECT x.path, y.node FROM r x JOIN r y ON x.node = y.node
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 100) SELECT count(*) v FROM t
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 101) SELECT count(*) v FROM t
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT n FROM t WHERE n < 3
WITH RECURSIVE t(n) MAX RECURSION LEVEL 3 AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 5) SELECT count(*) v FROM t
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT n FROM t LIMIT 4
WITH RECURSIVE t(n) AS (SELECT 1 UNION SELECT n + 1 FROM t WHERE n < 3) SELECT * FROM t
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1L FROM t WHERE n < 3) SELECT * FROM t
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT max(n) FROM t) SELECT * FROM t
WITH RECURSIVE t(n) AS (SELECT n FROM t UNION ALL SELECT 1) SELECT * FROM t

-- Generators.
SELECT id, posexplode_outer(xs) FROM VALUES (1, array('a', NULL)), (2, array()), (3, NULL) t(id, xs)
SELECT explode(array(1, 2)), explode(map('a', 1)) AS (k, v)
SELECT explode(collect_list(a)) e, count(*) n FROM VALUES (1), (2) t(a)
SELECT a, explode(array(1, 2)) e, count(*) OVER () n FROM VALUES (1), (2) t(a)
SELECT explode(array(3, 1, 2)) e ORDER BY e LIMIT 2
SELECT DISTINCT explode(array(1, 1)) e
SELECT count(*) n FROM (SELECT explode(array(1, 2, 3)))
SELECT explode(array(1)) + 1
SELECT explode(array(1)) AS (a, b)
SELECT * FROM VALUES (1, array(array(1, 2), array(3))) t(id, xs) LATERAL VIEW explode(xs) a AS ys LATERAL VIEW posexplode(ys) b AS p, y WHERE b.y > 1
SELECT id, v.* FROM VALUES (1, map('a', 1)), (2, NULL) t(id, m) LATERAL VIEW OUTER explode(m) v
SELECT * FROM VALUES (array(named_struct('a', 1, 'b', 'x'))) t(xs) LATERAL VIEW inline(xs) v
SELECT * FROM explode(array(1, 2)) t(n) JOIN posexplode(array('a', 'b')) ON n = pos
SELECT * FROM explode(collection => array(1))
SELECT id, e.* FROM VALUES (1, array(1, 2)), (2, array()) t(id, xs), LATERAL explode(xs) e
SELECT id, pos, col FROM VALUES (1, array(5)), (2, NULL) t(id, xs) LEFT JOIN LATERAL posexplode(xs) e ON true
SELECT id, n FROM VALUES (1, array(1, 2)), (5, array(3)) t(id, xs) LEFT JOIN LATERAL explode(xs) e(n) ON n > id
SELECT id, n FROM VALUES (1, array(1, 2)), (5, array(3)) t(id, xs) JOIN LATERAL explode(xs) e(n) ON n > id
SELECT id, (SELECT sum(col) FROM explode(xs)) s FROM VALUES (1, array(1, 2)), (2, array()) t(id, xs)

SET spark.sql.ansi.enabled = false
SELECT 1 a UNION ALL SELECT 1.5 UNION ALL SELECT 'a'
SELECT a FROM VALUES (1), (7) l(a) WHERE a IN (SELECT '07' s)
