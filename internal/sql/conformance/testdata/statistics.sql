SET spark.sql.ansi.enabled = both

SELECT k, variance(x), var_pop(x), std(x), stddev_pop(x), stddev_samp(DISTINCT x), skewness(x), kurtosis(x)
  FROM VALUES (1, 1D), (1, 4), (1, 4), (1, 10), (1, NULL), (2, 5), (3, NULL), (4, 0.1), (4, 0.1), (4, 0.1), (5, double('NaN')), (6, double('inf')), (6, 1),
  (7, 1), (7, 2), (8, double('NaN')), (8, 1), (9, double('inf')) t(k, x) GROUP BY k
SELECT round(variance(x), 4) v, round(skewness(x), 4) s, round(kurtosis(x), 4) k FROM VALUES (1700000001), (1700000002), (1700000009) t(x)
SELECT stddev(s), var_pop(d) FROM VALUES ('1', 1.25), ('3', 2.50) t(s, d)
SELECT k, covar_pop(y, x), covar_samp(y, x), regr_count(y, x), regr_avgx(y, x), regr_avgy(y, x), regr_sxx(y, x), regr_syy(y, x), regr_sxy(y, x),
  regr_slope(y, x), regr_intercept(y, x), regr_r2(y, x)
  FROM VALUES (1, 1.5, 2), (1, 2.5, 7), (1, 9.0, 8), (1, NULL, 100), (1, 100.0, NULL), (2, 1.0, 1), (3, NULL, 1), (4, 1.0, 1), (4, 1.0, 2), (5, 1.0, 1), (5, 2.0, 1) t(k, y, x) GROUP BY k
SELECT k, corr(y, x) FROM VALUES (1, 1D, 2), (1, 2, 7), (1, 9, 8), (1, NULL, 100), (2, 1, 1), (3, NULL, 1), (4, double('NaN'), 1), (4, 1, 2) t(k, y, x) GROUP BY k
SELECT corr(y, x) FROM VALUES (1, 1), (1, 2) t(y, x)

SET spark.sql.ansi.enabled = true

SELECT k, median(x), percentile(x, 0.3), percentile(x, array(0, 0.25, 1)), percentile(DISTINCT x, 0.5),
  percentile_cont(0.3) WITHIN GROUP (ORDER BY x), percentile_cont(0.3) WITHIN GROUP (ORDER BY x DESC),
  percentile_disc(0.5) WITHIN GROUP (ORDER BY x), percentile_disc(0.5) WITHIN GROUP (ORDER BY x DESC), percentile_disc(0) WITHIN GROUP (ORDER BY x DESC),
  percentile_approx(x, 0.5), approx_percentile(x, array(0, 0.26, 1), 1000)
  FROM VALUES (1, 10), (1, 1), (1, 4), (1, 1), (1, NULL), (2, -7), (3, NULL) t(k, x) GROUP BY k
SELECT percentile_approx(id, array(0.07, 0.14, 0.28, 0.29, 0.55, 0.57, 0.58)) a, percentile_disc(0.07) WITHIN GROUP (ORDER BY id) b,
  percentile_disc(0.07) WITHIN GROUP (ORDER BY id DESC) c, percentile_disc(0.29) WITHIN GROUP (ORDER BY id) d FROM range(1, 101)
SELECT k, median(x), percentile(x, array(0, 0.75, 1)) v, percentile_approx(x, 1) w FROM VALUES (1, 1D), (1, 2), (1, double('NaN')), (2, double('inf')), (2, double('inf')),
  (3, double('-inf')), (3, 1), (4, 1e308), (4, -1e308), (5, 1), (5, double('inf')), (5, 0) t(k, x) GROUP BY k
SELECT median(d), median(f), median(s), percentile_approx(d, 0.5), percentile_approx(f, 0.5), percentile_approx(s, 0.5), percentile_approx(day, 0.5),
  percentile_approx(timestamp(day), 1) v, percentile_disc(0.5) WITHIN GROUP (ORDER BY d) w
  FROM VALUES (1.25, 0.1F, '10', DATE '2024-01-01'), (2.50, 0.2F, '9', DATE '2024-01-04') t(d, f, s, day)
SELECT median(m), percentile(s, array(0.3, 0.5)) a, percentile_approx(m, 0.5) b, percentile_disc(1) WITHIN GROUP (ORDER BY s) c
  FROM VALUES (INTERVAL 1 MONTH, INTERVAL 1 HOUR), (INTERVAL 4 MONTH, INTERVAL 2 HOUR) t(m, s)
SELECT k, percentile(x, 0.5, n), percentile(x, array(0, 0.1, 0.9, 1), n) v FROM VALUES (1, 1, 2), (1, 5, 1), (1, 9, 3), (1, 99, 0), (1, NULL, 4), (1, 7, NULL), (2, 1, 0) t(k, x, n) GROUP BY k
SELECT percentile(x, 0.5, n) FROM VALUES (1, -1) t(x, n)
SELECT percentile(x, 1.5) FROM VALUES (1) t(x)
SELECT percentile(x, x) FROM VALUES (1) t(x)
SELECT percentile(x, NULL) FROM VALUES (1) t(x)
SELECT percentile_approx(x, 0.5, 0) FROM VALUES (1) t(x)
SELECT percentile_cont(0.5) FROM VALUES (1) t(x)
SELECT median(x) FROM VALUES (DATE '2024-01-01') t(x)
