-- A constant that fails, as a filled-in parameter may, is an error only if a row reaches it.
SET spark.sql.ansi.enabled = both
SELECT CASE WHEN '' = '' THEN n ELSE n / CAST('' AS INT) END a,
  CASE WHEN 'all' RLIKE '^[0-9]+$' THEN CASE WHEN CAST('all' AS INT) > 1 THEN n END END b,
  if('' = '', true, CASE WHEN CAST('' AS DATE) < DATE '2024-01-01' THEN false END) c FROM VALUES (4), (NULL) t(n)
SELECT n / CAST('100%s $1' AS INT) a FROM VALUES (4) t(n)
SELECT if(1 = 1, 0, pmod(7, 0)) a, if(1 = 1, 0, pmod(7.5, 0.0)) b
SELECT pmod(7, 0) a, pmod(2S, 0S) b, pmod(7.5, 0.0) c, pmod(7D, 0D) d, 7 div 0 e, 7.5 / 0 f
SET spark.sql.ansi.enabled = true

-- Correlated IN of several columns.
WITH t(a, b, g) AS (VALUES (1, 1, 1), (2, NULL, 1), (3, 3, 2), (NULL, 1, 1), (5, 5, 9), (7, 1, 3)),
  u(x, y, h) AS (VALUES (1, 1, 1), (2, 2, 1), (NULL, 4, 2), (7, NULL, 3))
  SELECT 'in' k, a FROM t WHERE (a, b) IN (SELECT x, y FROM u WHERE h = g)
  UNION ALL SELECT 'out', a FROM t WHERE (a, b) NOT IN (SELECT x, y FROM u WHERE h = g)
  UNION ALL SELECT string((a, b + 0) IN (SELECT x, y FROM u WHERE h = g)), a FROM t

SELECT a, b, grouping__id g FROM VALUES (1, 2) t(a, b) GROUP BY CUBE (a, b) HAVING GROUPING__ID > 0 ORDER BY grouping__id
SELECT count(DISTINCT(*)) n FROM VALUES (1, 2), (1, 2), (1, 3), (NULL, 3) t(a, b)
SELECT 1 / 0.000000012, 0.000001, 0.00000000
