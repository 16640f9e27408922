SET spark.sql.ansi.enabled = both

SELECT map(), map(k, v), map('a', v, 'b', 2.5), map(1, k, 2L, NULL), map(array(v), struct(k)) FROM VALUES ('x', 1), ('', NULL) t(k, v)
SELECT map(k, 1) FROM VALUES (string(NULL)) t(k)
SELECT map(k, 1, 'a', 2) FROM VALUES ('a') t(k)
SELECT map(1)
SELECT m['a'], m[k], element_at(m, k), try_element_at(m, k), map_keys(m), map_values(m), map_entries(m), map_contains_key(m, k), size(m)
  FROM VALUES (map('b', NULL, 'a', 1)), (map()), (NULL) t(m), VALUES ('b'), ('A'), (NULL) u(k)
SELECT m[1L], element_at(m, 1L), element_at(m, 1.0D), map_contains_key(m, 1.0) FROM VALUES (map(1, 'a')) t(m)
SELECT m['1'] FROM VALUES (map(1, 'a')) t(m)
SELECT m[1] FROM VALUES (map('1', 'a')) t(m)
SELECT element_at(m, '1') FROM VALUES (map(1, 'a')) t(m)
SELECT map_from_arrays(k, v) FROM VALUES (array(2, 1), array('a', NULL)), (array(), array()), (NULL, array('a')), (array(1), NULL) t(k, v)
SELECT map_from_arrays(k, array(1)) FROM VALUES (array(1, 2)) t(k)
SELECT map_from_arrays(k, k) FROM VALUES (array(1, 1)) t(k)
SELECT map_from_entries(e) FROM VALUES (array(struct(2, 'a'), struct(1, string(NULL)))), (array(struct(1, 'a'), NULL)), (array()), (NULL) t(e)
SELECT map_concat(m, map(3L, 'c')), map_concat(m), map_concat(m, map()), map_concat() FROM VALUES (map(2, 'a', 1, NULL)), (NULL) t(m)
SELECT map_concat(m, m) FROM VALUES (map(1, 2)) t(m)
SELECT str_to_map(s), str_to_map(s, ';', '='), str_to_map(s, '[,;]') FROM VALUES ('a:1,b:2:3,c'), ('x=1;y='), (''), (NULL) t(s)
SELECT str_to_map(s) FROM VALUES ('a:1,a:2') t(s)

SET spark.sql.ansi.enabled = true

-- Structs.
SELECT struct(x, x + 1, 'a' AS b, s.f), named_struct('a', x, 'A b', s), named_struct('a', x, 'a', 2), struct(x, x), struct(*), struct(NULL)
  FROM VALUES (1, named_struct('f', 'g')), (NULL, NULL) t(x, s)
REFUSED SELECT struct()
SELECT named_struct(x, 1) FROM VALUES ('a') t(x)
SELECT named_struct('a')
