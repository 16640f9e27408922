SET spark.sql.ansi.enabled = both

-- Building.
SELECT array(), array(NULL), array(i, 2.5), array(i, 1L), array(s, NULL), array(array(i), array()), array_repeat(s, i), array_repeat(array(i), 2), array_repeat(NULL, 2)
  FROM VALUES (2, 'a'), (0, ''), (-1, 'b'), (NULL, 'c'), (1, NULL) t(i, s)
SELECT array(i, s) FROM VALUES (1, '2') t(i, s)
SELECT array(1, array(1))
SELECT concat(s, s, 'x'), s || i, concat(), concat(s), concat(i, 1.50, true, DATE '2024-01-01'), concat(b, b), concat(b, s), concat(NULL, NULL), reverse(s), reverse(i)
  FROM VALUES ('aé😀', 12, X'41'), ('', -1, X''), (NULL, NULL, NULL), ('e\u0301x', 0, X'42'), ('a\r\nb', 0, X'42') t(s, i, b)
SELECT concat(a, array(1.5)), a || a, concat(a, array()), concat(a), reverse(a), array_append(a, x), array_prepend(a, x), array_append(a, NULL), array_compact(a), size(a),
  cardinality(a), array_size(a) FROM VALUES (array(1, NULL, 3), 4), (array(), NULL), (NULL, 1) t(a, x)
SELECT concat(array(1), NULL)
SELECT concat(array(1), 'a')
SELECT concat(array(1), array('2'))
SELECT size(NULL), array_size(NULL), size(map(1, 2))
SELECT size('a')
SELECT array_append(array(1), 1.5D), array_prepend(array(1L), 1), array_append(array(), 'a')
SELECT array_append(array(1), 'a')
SELECT i, array_insert(a, i, 9), array_insert(a, i, NULL), array_insert(array(), i, 'x') FROM VALUES (array(1, 2, 3)), (NULL) t(a), VALUES (1), (3), (4), (6), (-1), (-3), (-4), (-6), (NULL) u(i)
SELECT array_insert(a, 0, 9) FROM VALUES (array(1)) t(a)
SELECT flatten(a) FROM VALUES (array(array(1), array(), array(NULL, 2))), (array(array(1), NULL)), (array()), (NULL) t(a)
SELECT arrays_zip(a, b), arrays_zip(a, array(true)), arrays_zip(a) FROM VALUES (array(1, 2), array('x')), (array(), array()), (NULL, array('y')) t(a, b)
SELECT array_join(a, ', '), array_join(a, s), array_join(a, s, '?'), array_join(a, '', s) FROM VALUES (array('a', NULL, '', 'é'), '--'), (array(), ','), (array(NULL), ','), (NULL, ','), (array('a'), NULL) t(a, s)
SELECT array_join(array(1, 2), ',')

-- Access.
SELECT i, get(a, i), try_element_at(a, nullif(i, 0)) v FROM VALUES (array(1, NULL, 3)), (array()), (NULL) t(a), VALUES (0), (1), (3), (-1), (-4), (2147483647), (NULL) u(i)
SELECT a[0], a[i], element_at(a, -1), element_at(a, i), a[1L] FROM VALUES (array('a', 'b'), 1), (NULL, 5), (array('c', NULL), NULL) t(a, i)
SELECT a[i] FROM VALUES (array(1), 1) t(a, i)
SELECT a[i] FROM VALUES (array(1), -1) t(a, i)
SELECT element_at(a, i) FROM VALUES (array(1), -2) t(a, i)
SELECT element_at(a, i) FROM VALUES (array(1), 0) t(a, i)
SELECT try_element_at(a, i) FROM VALUES (array(1), 0) t(a, i)
SELECT element_at(array(1), 1L)
SELECT element_at(array(1), '1')
SELECT array(1)['0']
SELECT i, n, slice(a, i, n) FROM VALUES (array(1, 2, 3)) t(a), VALUES (1), (3), (4), (-1), (-3), (-4), (NULL) u(i), VALUES (0), (2), (9) v(n)
SELECT slice(a, 0, 1) FROM VALUES (array(1)) t(a)
SELECT slice(a, 1, -1) FROM VALUES (array(1)) t(a)

-- Searching.
SELECT a, x, array_contains(a, x), array_position(a, x), array_remove(a, x)
  FROM VALUES (array(1D, NULL, double('NaN'), 1D)), (array(0D, 2D)), (array()), (NULL) t(a), VALUES (1D), (double('NaN')), (-0D), (NULL) u(x)
SELECT array_contains(a, array(1, NULL)), array_position(a, array(1, NULL)), array_remove(a, array(1, NULL)), array_distinct(a), arrays_overlap(a, array(array(1, NULL)))
  FROM VALUES (array(array(2), array(1, NULL), array(1, NULL))), (array(array(1, 2))) t(a)
SELECT array_contains(array(1), 1.0), array_contains(array(1.5), 1), array_contains(array(), 1)
SELECT array_contains(array(1), '1')
SELECT array_contains(array('1'), 1)
SELECT array_contains(array(1), NULL)
SELECT array_contains(array(DATE '2024-01-01'), '2024-01-01')
SELECT a, b, array_distinct(a), array_union(a, b), array_except(a, b), array_intersect(a, b), arrays_overlap(a, b)
  FROM VALUES (array(3, NULL, 1, 3, NULL)), (array(2, 1)), (array()), (NULL) t(a), VALUES (array(1L, 4, 4)), (array(NULL, 5)), (array()), (NULL) u(b)
SELECT array_distinct(a), array_union(a, a), array_except(a, array(0D)), array_intersect(a, array(double('NaN'), 0D)), arrays_overlap(a, array(double('NaN')))
  FROM VALUES (array(double('NaN'), 0D, -0D, double('NaN'))) t(a)
SELECT array_distinct(a) d, array_except(a, array(3, NULL)) e, array_intersect(a, array(6, 2, NULL)) i FROM (SELECT transform(sequence(1, int(id) + 300), x -> nullif(x * 5 % 7, 4)) a FROM range(1))
SELECT array_distinct(array(map(1, 2)))

SET spark.sql.ansi.enabled = true

-- Sorting.
SELECT sort_array(a), sort_array(a, false), array_sort(a), array_min(a), array_max(a)
  FROM VALUES (array(2D, NULL, double('NaN'), double('-inf'))), (array(NULL)), (array()), (NULL) t(a)
SELECT sort_array(a), sort_array(a, false), array_sort(a) v, array_min(a), array_max(a) FROM VALUES (array(struct(1, 'b'), NULL, struct(1, string(NULL)), struct(int(NULL), 'z'))) t(a)
SELECT sort_array(a), array_max(a) FROM VALUES (array(array(1, 2), array(1, NULL), array(), NULL, array(1))) t(a)
SELECT array_sort(a, (x, y) -> length(y) - length(x)) FROM VALUES (array('b', 'ccc', 'a', 'é', '')), (array()), (NULL) t(a)
SELECT array_sort(a, (x, y) -> x - y) FROM VALUES (array(1, NULL)) t(a)
SELECT sort_array(shuffle(a)) v FROM VALUES (array(3, 1, NULL, 2)), (array()), (NULL) t(a)

-- Sequences.
SELECT sequence(a, b), sequence(bigint(a), b, if(a > b, -2, 2)) v, sequence(tinyint(a), tinyint(b)) w FROM VALUES (1, 5), (3, -1), (2, 2), (NULL, 1) t(a, b)
SELECT sequence(a, 5, -1) FROM VALUES (1) t(a)
SELECT sequence(a, 5, 0) FROM VALUES (1) t(a)
SELECT sequence(a, 9223372036854775807) v, sequence(a, a, 0) w FROM VALUES (9223372036854775806) t(a)
SELECT sequence(1.5, 3)
SELECT sequence(a, b, INTERVAL 1 MONTH) m, sequence(b, a, INTERVAL -40 DAY) d, sequence(a, a + 2) s, sequence(a, b, make_interval(0, 1, 0, 1)) c
  FROM VALUES (DATE '2024-01-31', DATE '2024-04-30'), (NULL, NULL) t(a, b)
SET spark.sql.session.timeZone = America/New_York
SELECT sequence(a, b) d, sequence(a, b, INTERVAL 13 HOUR) h, sequence(a, b, INTERVAL 25 HOUR) i, sequence(b, a, INTERVAL -1 DAY) r
  FROM VALUES (TIMESTAMP '2024-03-09 02:30:00', TIMESTAMP '2024-03-12 02:30:00') t(a, b)
SET spark.sql.session.timeZone = UTC

-- A guard spares the rows that it excludes.
SELECT CASE WHEN size(a) > 1 THEN a[1] END v, if(size(a) > 0, element_at(a, -1), 0) w FROM VALUES (array(1, 2)), (array()), (NULL) t(a)
SELECT a FROM VALUES (array(1, 2)), (array()), (array(1)) t(a) WHERE size(a) > 1 AND a[1] = 2
SELECT a[1] v FROM (SELECT * FROM VALUES (array(1, 2)), (array()) t(a) WHERE size(a) > 1) WHERE a[1] = 2
SELECT (SELECT array(1, 2))[i] v, array_contains(array(1, i), (SELECT 1)) w FROM VALUES (0), (1) t(i)
SELECT array_distinct(array_union(array_except(a, array(1)), array_intersect(a, array_distinct(a)))) v FROM VALUES (array(1, 2, 2, NULL)) t(a)
SELECT array_union(a, a) u, array_distinct(b) d, array_contains(b, named_struct('x', 1, 'y', string(NULL))) c
  FROM VALUES (array(X'00', X'', X'00'), array(named_struct('x', 1, 'y', NULL), NULL, named_struct('x', 1, 'y', NULL), named_struct('x', NULL, 'y', 'a'))) t(a, b)
SELECT a[0][1] v, m['k'].f w, s[0].f x FROM VALUES (array(array(1, 2)), map('k', named_struct('f', 1)), array(named_struct('f', 2))) t(a, m, s)
SELECT array(1, 2, 3)[0.9] v
SELECT slice(a, 1L, '2') v, get(a, 1L) w FROM VALUES (array(1, 2, 3)) t(a)
SELECT array_repeat(1, 2L)
SELECT array_append(CAST(NULL AS ARRAY<INT>), 2)
