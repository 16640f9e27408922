SELECT k, x, rank() OVER w, rank(x) OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w
  FROM VALUES (1, 1D), (1, 1), (1, NULL), (1, double('NaN')), (1, 3), (2, 5) t(k, x) WINDOW w AS (PARTITION BY k ORDER BY x)
SELECT id, row_number() OVER w, ntile(3) OVER w, ntile(10) OVER w a, ntile() OVER w b, ntile(1 + 1) OVER w c FROM range(7) WINDOW w AS (ORDER BY id DESC)
SELECT ntile(0) OVER (ORDER BY id) FROM range(2)
SELECT ntile(id) OVER (ORDER BY id) FROM range(2)
SELECT i, lag(x) OVER w, lead(x, 2) OVER w, lag(x, -1) OVER w a, lag(x, 0) OVER w b, lead(x, 1, i) OVER w c, lag(x, 1, '7') OVER w d,
  lag(x) IGNORE NULLS OVER w e, lead(x, 2, -1) IGNORE NULLS OVER w f, lag(x, 0) IGNORE NULLS OVER w g, lag(array(x)) OVER w h, lag(x, 1, 2.7) OVER w j
  FROM VALUES (1, 10), (2, NULL), (3, 30), (4, NULL), (5, 50) t(i, x) WINDOW w AS (ORDER BY i)
SELECT lag(id, id) OVER (ORDER BY id) FROM range(2)
SELECT i, nth_value(x, 2) OVER w, nth_value(x, 2) IGNORE NULLS OVER w a, first(x) OVER w b, first_value(x) IGNORE NULLS OVER w c, last(x, true) OVER w d,
  last_value(x) OVER w e, any_value(x, true) OVER w f
  FROM VALUES (1, NULL), (2, 'b'), (3, NULL), (4, 'd'), (5, 'e') t(i, x) WINDOW w AS (ORDER BY i ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)
SELECT nth_value(id, 0) OVER (ORDER BY id) FROM range(2)
SELECT i, sum(x) OVER w a, avg(x) OVER w b, count(x) OVER w c, min(x) OVER w d, collect_list(x) OVER w e, sort_array(collect_set(x) OVER w) f,
  stddev(x) OVER w g, max_by(i, x * 10 + i) OVER w h, count_if(x > 2) OVER w j, bool_or(x > 2) OVER w l, sum(bigint(i)) OVER w m, max(array(x)) OVER w n,
  percentile(x, 0.5) OVER w o, percentile_approx(x, 0.5) OVER w p, approx_count_distinct(x) OVER w q, regr_count(x, i) OVER w r, bit_or(i) OVER w s, kurtosis(x) OVER w u
  FROM VALUES (1, 2.50), (2, NULL), (3, 1.25), (4, 1.25), (5, 9.00) t(i, x) WINDOW w AS (ORDER BY i ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING)
SELECT k, x, median(x) OVER w a, mode(x) OVER w b, percentile_disc(0.5) WITHIN GROUP (ORDER BY x DESC) OVER w c, listagg(x, ',') WITHIN GROUP (ORDER BY x) OVER w d
  FROM VALUES (1, 4), (1, 1), (1, 1), (2, NULL) t(k, x) WINDOW w AS (PARTITION BY k)
SELECT id, collect_list(id) OVER (ORDER BY id DESC) a, collect_list(id) OVER (ORDER BY id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) b,
  listagg(id, ',') OVER (ORDER BY id DESC) c FROM range(20)
SELECT id, sort_array(collect_set(nullif(id * 7 % 5, 3)) OVER (PARTITION BY id % 2)) a, sort_array(collect_set(id * 7 % 11) OVER (ORDER BY id ROWS 3 PRECEDING)) b,
  size(collect_set(struct(id % 3)) OVER (ORDER BY id)) c FROM range(40)
