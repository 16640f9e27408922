SELECT transform(a, x -> x + n), transform(a, (x, i) -> struct(i, x)) p, transform(a, x -> NULL) q, filter(a, x -> x > n), filter(a, (x, i) -> i % 2 = 0) r,
  exists(a, x -> x > n), forall(a, x -> x > n) s, exists(a, x -> x IS NULL) u
  FROM VALUES (array(1, NULL, 3), 2), (array(3, 4), 2), (array(1, NULL), 2), (array(3, NULL), 2), (array(), 1), (NULL, 1), (array(1), NULL) t(a, n)
SELECT transform(a, x -> transform(x, (y, i) -> y + size(x) + i)) v, transform(a, x -> filter(x, x -> x > 1)) w, transform(a, xs -> array_distinct(xs)) d,
  transform(a, (x, i) -> exists(x, y -> y = i + 1)) e FROM VALUES (array(array(1, 2, 2), NULL, array())) t(a)
SELECT exists(a, x -> 1 / x > 0) v FROM VALUES (array(1, 0)) t(a)
SELECT transform(a, x -> 1 / x) v FROM VALUES (array(1, 0)) t(a)
SELECT filter(array(1), x -> x)
SELECT transform(array(1), (x, y, z) -> x)
SELECT transform(1, x -> x)
SELECT aggregate(a, 0, (s, x) -> s + x), reduce(a, n, (s, x) -> s * 2 + coalesce(x, 0), s -> string(s)) v, aggregate(a, '', (s, x) -> concat(s, x)) w,
  aggregate(a, named_struct('total', 0D, 'n', 0), (s, x) -> named_struct('total', s.total + x, 'n', s.n + 1), s -> try_divide(s.total, s.n)) m,
  aggregate(a, array(0), (s, x) -> array_prepend(s, x)) r, aggregate(a, n, (s, x) -> coalesce(s, x)) c
  FROM VALUES (array(1, 2, 3), 1), (array(1, NULL), 0), (array(), 5), (NULL, 1), (array(7), NULL) t(a, n)
SELECT aggregate(array(1.5), 0, (s, x) -> s + x)
SELECT zip_with(a, b, (x, y) -> struct(x, y)) v, zip_with(a, b, (x, y) -> concat(x, y)) w FROM VALUES (array(1, 2), array('a')), (array(), array('b')), (array(), array()), (NULL, array('c')) t(a, b)
SELECT map_filter(m, (k, v) -> v > 1) f, transform_keys(m, (k, v) -> upper(k)) ks, transform_values(m, (k, v) -> concat(k, v)) vs,
  map_zip_with(m, map('c', 'x', 'a', 'y'), (k, x, y) -> struct(k, x, y)) z FROM VALUES (map('b', 2, 'a', 1, 'n', NULL)), (map()), (NULL) t(m)
SELECT transform_keys(m, (k, v) -> 1) v FROM VALUES (map(1, 1, 2, 2)) t(m)
SELECT transform_keys(m, (k, v) -> v) v FROM VALUES (map(1, int(NULL))) t(m)
SELECT transform(collect_list(x), y -> y + max(x)) v FROM VALUES (1), (2) t(x)

-- Generators.
SELECT k, explode(a) FROM VALUES (1, array('a', NULL)), (2, array()), (3, NULL) t(k, a)
SELECT k, posexplode_outer(a) FROM VALUES (1, array('a', NULL)), (2, array()), (3, NULL) t(k, a)
SELECT k, explode_outer(m) FROM VALUES (1, map('a', 1, 'b', NULL)), (2, map()), (3, NULL) t(k, m)
SELECT k, posexplode(m) FROM VALUES (1, map('b', 1, 'a', NULL)), (3, NULL) t(k, m)
SELECT explode(a) FROM VALUES (array(struct(1, array(2)), NULL)) t(a)
SELECT k, inline(a) FROM VALUES (1, array(struct(1, 'a'), NULL)), (2, array()), (3, NULL) t(k, a)
SELECT k, inline_outer(a) FROM VALUES (1, array(struct(1, 'a'))), (2, array()), (3, NULL) t(k, a)
SELECT stack(2, x, 'a', NULL), x FROM VALUES (1), (NULL) t(x)
SELECT stack(3, x) FROM VALUES (1) t(x)
SELECT stack(2, 1, 'a')
SELECT stack(0, 1)
SELECT explode('a')
SELECT explode(NULL)
