SET spark.sql.ansi.enabled = both

-- Sums and means.
SELECT k, sum(t), sum(i), sum(b), sum(f), sum(d), avg(t), avg(i), avg(b), avg(f), mean(d), try_sum(i), try_avg(i)
  FROM VALUES (1, 127Y, 2147483647, 4000000000000000000, 0.1F, 1e308), (1, 127Y, 2147483647, 4000000000000000001, 0.2F, 1e308),
  (2, NULL, NULL, NULL, NULL, NULL), (3, -1Y, -7, -9, float('NaN'), -0.0D), (3, NULL, 2, NULL, 1F, -0.0D) t(k, t, i, b, f, d) GROUP BY k
SELECT sum(x), avg(x), count(x), count(*), min(x), max(x), first(x), collect_list(x), collect_set(x), median(x), stddev(x), listagg(x),
  bit_and(x), mode(x), percentile(x, array(0.5)), approx_count_distinct(x), skewness(x), corr(x, x), regr_count(x, x) FROM VALUES (1) t(x) WHERE x > 1
SELECT sum(x), avg(x), min(x), count(x), collect_list(x), first(x), stddev(x), median(x), bool_or(x) FROM VALUES (NULL) t(x)
SELECT sum(x) FROM VALUES (9223372036854775807), (1) t(x)
SELECT sum(x) FROM VALUES (-9223372036854775808), (-9223372036854775807), (-5) t(x)
SELECT try_sum(x), avg(x), try_avg(x) FROM VALUES (9223372036854775807), (1) t(x)
SELECT sum(x), avg(x), sum(DISTINCT x) FROM VALUES ('1'), ('1.0'), (' 2.5 ') t(x)
SELECT sum(x) FROM VALUES ('1'), ('a') t(x)
SELECT try_sum(x) FROM VALUES ('1'), ('a') t(x)
SELECT sum(x) FROM VALUES (true) t(x)
SELECT avg(x) FROM VALUES (DATE '2024-01-01') t(x)
SELECT sum(x) FROM VALUES (TIMESTAMP '2024-01-01') t(x)
SELECT k, sum(x), avg(x), sum(CAST(x AS DECIMAL(15, 2))) a, avg(CAST(x AS DECIMAL(15, 2))) b, sum(CAST(x AS DECIMAL(38, 18))) c,
  avg(CAST(x AS DECIMAL(38, 18))) d, avg(CAST(x AS DECIMAL(38, 36))) e, avg(CAST(x AS DECIMAL(30, 0))) f, avg(DISTINCT x), try_sum(x), try_avg(x)
  FROM VALUES (1, 0.01), (1, 0.01), (1, 0.00), (2, -9.99), (2, -9.99), (2, 0.03), (3, NULL) t(k, x) GROUP BY k
SELECT k, avg(CAST(x AS DECIMAL(10, 2))) quick, avg(CAST(x AS DECIMAL(12, 2))) exact, avg(CAST(-x AS DECIMAL(12, 2))) negative
  FROM (SELECT id DIV 160 k, if(id % 160 = 0, id DIV 160 * 14 + 1, 0) * 0.01 x FROM range(4000)) GROUP BY k
SELECT sum(x) FROM VALUES (99999999999999999999999999999999999999), (1) t(x)
SELECT sum(x) FROM VALUES (99999999999999999999999999999999999999), (99999999999999999999999999999999999999) t(x)
SELECT k, try_sum(x), try_avg(x) FROM VALUES (1, 9999999999999999999999999999999999999.9), (1, 9999999999999999999999999999999999999.9),
  (2, -1234567890123456789012345678901234567.8), (2, 0.1), (3, 123456789012345678901234567890123.4), (3, 0.3) t(k, x) GROUP BY k
SELECT avg(x) FROM VALUES (99999999999999999999999999999999999999) t(x)
SELECT sum(m), avg(m), sum(s), avg(s), try_sum(m), min(s) FROM VALUES (INTERVAL 1 YEAR, INTERVAL 1 HOUR), (INTERVAL -2 YEAR, INTERVAL 3 HOUR), (NULL, NULL) t(m, s)
SELECT avg(m) FROM VALUES (INTERVAL -1 MONTH), (INTERVAL -2 MONTH) t(m)
SELECT sum(m) FROM VALUES (INTERVAL 2147483647 MONTH), (INTERVAL 1 MONTH) t(m)
SELECT try_sum(m), try_avg(m) FROM VALUES (INTERVAL 2147483647 MONTH), (INTERVAL 1 MONTH) t(m)

-- Counts, logic and bits.
SELECT count(x), count(x, y), count(DISTINCT x), count(DISTINCT x, y), count(1), count(NULL), count(DISTINCT 1), count_if(x > 1),
  count_if(DISTINCT x > 0), approx_count_distinct(y), approx_count_distinct(y, 0.01) v, count(*) FILTER (WHERE y = 'a') f, count_if(x > 1) FILTER (WHERE y = 'a') g
  FROM VALUES (1, 'a'), (1, 'a'), (2, NULL), (NULL, 'A'), (2, 'a') t(x, y)
SELECT count(DISTINCT x), count(DISTINCT array(x)), count(DISTINCT struct(x)) v FROM VALUES (0.0D), (-0.0D), (double('NaN')), (double('NaN')), (NULL) t(x)
SELECT count_if(x) FROM VALUES (1) t(x)
SELECT count_if(x), bool_and(x) FROM VALUES ('true'), ('no') t(x)
SELECT k, bool_and(x), every(x), bool_or(x), any(x), some(x) FROM VALUES (1, true), (1, NULL), (2, false), (2, true), (3, NULL), (4, false) t(k, x) GROUP BY k
SELECT bit_and(x), bit_or(x), bit_xor(x), bit_xor(DISTINCT x), bit_or(tinyint(x)) v, bit_and(bigint(x)) w FROM VALUES (-3), (5), (5), (NULL) t(x)
SELECT bit_or(x) FROM VALUES (1.5) t(x)
SELECT bit_or(x) FROM VALUES ('1') t(x)

SET spark.sql.ansi.enabled = true

-- Extremes and picks.
SELECT min(d), max(d), min(s), max(s), min(b), max(b) FROM VALUES (double('NaN'), 'é', X'FF'), (double('-inf'), 'Z', X'00'), (1, '', X''), (NULL, '😀', NULL) t(d, s, b)
SELECT min(a), max(a), min(s), max(s), min_by(k, a), max_by(k, s) FROM VALUES (1, array(1, NULL), struct(1, int(NULL))), (2, array(1, 2), struct(1, 0)),
  (3, NULL, NULL), (4, array(1, 1, 5), struct(int(NULL), 9)) t(k, a, s)
SELECT max(m) FROM VALUES (map(1, 2)) t(m)
SELECT k, max_by(x, y), min_by(x, y), max_by(array(x), string(y)) v FROM VALUES (1, 'a', 1), (1, NULL, 3), (1, 'c', NULL), (2, 'd', NULL) t(k, x, y) GROUP BY k
SELECT max_by(x, y), min_by(y, y), max_by(x, double(x)) v FROM VALUES (1, 10000000000000000000000000000000000.01), (2, 10000000000000000000000000000000000.02) t(x, y)
SELECT first(x), first(x, true), first(x) IGNORE NULLS, first_value(x), last(x), last(x, true), last_value(x, false), any_value(x), any_value(x, true)
  FROM VALUES (NULL), (1), (2), (NULL) t(x)
SELECT first(x, x > 1) FROM VALUES (1) t(x)
SELECT first(x, 1) FROM VALUES (1) t(x)
SELECT mode(x), mode(string(x)) v, mode(array(x)) w FROM VALUES (1), (2), (2), (NULL), (NULL), (NULL) t(x)
SELECT mode(x, true), mode() WITHIN GROUP (ORDER BY x), mode() WITHIN GROUP (ORDER BY x DESC) FROM VALUES (2), (1), (3), (3), (1), (2), (0), (4) t(x)
SELECT mode() FROM VALUES (1) t(x)
SELECT sum(x) WITHIN GROUP (ORDER BY x) FROM VALUES (1) t(x)
SELECT sum(x) IGNORE NULLS FROM VALUES (1) t(x)

-- Lists.
SELECT k, collect_list(x), array_agg(x), sort_array(collect_set(x)), collect_list(x) FILTER (WHERE x < 'b') v,
  collect_list(struct(x)) w FROM VALUES (1, 'b'), (1, NULL), (1, 'a'), (1, 'b'), (2, NULL) t(k, x) GROUP BY k
SELECT collect_set(m) FROM VALUES (map(1, 2)) t(m)
SELECT listagg(x), string_agg(x, '; '), listagg(x, NULL), listagg(n, '-'), listagg(x, ',') WITHIN GROUP (ORDER BY n DESC, x)
  FROM VALUES ('b', 1), (NULL, 2), ('', 3), ('é', NULL), ('b', 5) t(x, n)
SELECT listagg(DISTINCT x, '|') WITHIN GROUP (ORDER BY x DESC) FROM VALUES ('b'), (NULL), (''), ('é'), ('b') t(x)
SELECT listagg(DISTINCT upper(x)) WITHIN GROUP (ORDER BY upper(x)) v FROM VALUES ('b'), ('B'), ('a') t(x)
SELECT listagg(x), listagg(x, X'2C') v FROM VALUES (X'00FF'), (NULL), (X'') t(x)
SELECT string_agg(x) WITHIN GROUP (ORDER BY x) FROM VALUES ('a') t(x)
SELECT listagg(x, x) FROM VALUES ('a') t(x)
SELECT listagg(DISTINCT x) WITHIN GROUP (ORDER BY n) FROM VALUES ('a', 1) t(x, n)
REFUSED SELECT hll_sketch_agg(x) FROM VALUES (1) t(x)
REFUSED SELECT histogram_numeric(x, 2) FROM VALUES (1) t(x)
SELECT sort_array(collect_list(DISTINCT x)), sort_array(collect_set(array(x))) v FROM VALUES (2), (NULL), (2), (1) t(x)
SELECT k, sum(x) FILTER (WHERE x > 1), avg(DISTINCT x) FILTER (WHERE x > 0), max(x) FILTER (WHERE false), sum(x) FILTER (WHERE x > 1) + sum(x) v, first(x) FILTER (WHERE x > 1) w
  FROM VALUES (1, 1), (1, 2), (1, 2), (2, 0) t(k, x) GROUP BY ROLLUP (k)
SELECT sum(x) v, sum(-x) w FROM VALUES (9007199254740992), (1) t(x)
SELECT first(s), last(m), max_by(m, k), min_by(s, b) FROM VALUES (1, struct(1, 'a'), map(1, 2), true), (2, NULL, map(3, 4), false) t(k, s, m, b)
SELECT max(struct(x, y)) v, min(struct(x, y)) w FROM VALUES (double('NaN'), 'a'), (1, 'é'), (double('-inf'), ''), (double('NaN'), 'b') t(x, y)
SELECT max_by(x, y), min_by(x, y) FROM VALUES (1, double('NaN')), (2, 5), (3, double('-inf')) t(x, y)
SELECT count() FROM VALUES (1) t(x)
SELECT count(DISTINCT m) FROM VALUES (map(1, 2)) t(m)
SELECT sum(x -> x) FROM VALUES (1) t(x)
