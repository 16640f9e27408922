SELECT j, to_json(try_parse_json(j)) FROM VALUES
  (NULL), (''), (' '), ('null'), ('1'), ('1x'), ('"s"'), ('true'), ('[]'), ('{}'), ('not json'), ('{"a":1'), ('{"a":1,}'),
  ('[1,]'), ('{"a":1} trailing'), ('{"a":1}{"a":2}'), ('{\'a\':\'it"s\'}'), ('{a:1}'), ('{"a":01}'), ('{"a":NaN}'),
  ('{"a":-Infinity}'), ('{"b":nan,"a":1}'), ('{"a":+1}'), ('{"a":.5}'), ('{"a":1.}'), ('{"a":"x\ny"}'), (r'{"a":"\q"}'),
  (r'{"a":1,"b":"\q"}'), ('{"a":1 "b":2}'), ('{"a":1]'), ('/* c */{"a":1}'), (' \n{ "a" :\t1 }'), ('{"a":tru}'), ('{"a":"x'),
  ('{"a":1,"a":2}') t(j)
SELECT j, parse_json(j), to_json(parse_json(j)), schema_of_variant(parse_json(j)), is_variant_null(parse_json(j)),
  to_json(parse_json('{"k":[' || j || ']}'):k[0]) AS part, schema_of_variant(parse_json('[' || j || ']'):[0]) AS kind FROM VALUES
  ('null'), ('true'), ('0'), ('-0'), ('-0.0'), ('1.10'), ('1e2'), ('1E-7'), ('0.0001'), ('12345678.5'), ('1e400'),
  ('123456789012345678901234567890'), ('""'), ('"null"'), ('"1e5"'), ('"é😀"'), (r'"a\"b\\c\/\u00e9\u0001\n"'),
  (r'"\ud83d\ude00"'), ('[]'), ('{}'), ('[1, 2.50, "x", null]'), ('{"b": 1, "c": {"d": [1e3]}}'), ('["😀"]'), ('{"b":null}'),
  ('1.0'), ('100.0'), ('0.000'), ('-0.50'), ('0.12345678901234567890123'), ('1234567890123456789012345678901234567890'),
  ('9223372036854775808'), ('300'), ('1.5e0'), ('"12"'), ('"2024-03-05"'), ('"2024-03-05 10:00:00"'), ('"t"'),
  ('{"b":1,"a":2,"B":3,"é":4}'), ('[1.0,{"a":1e0},"1.0"]'), ('[1,1.5]'), ('[1,"x"]'), ('[{"a":1},{"a":1e1,"b c":null}]'), (NULL) t(j)
SELECT j, try_cast(parse_json(j) AS BOOLEAN), try_cast(parse_json(j) AS TINYINT), try_cast(parse_json(j) AS BIGINT),
  try_cast(parse_json(j) AS FLOAT), try_cast(parse_json(j) AS DOUBLE), try_cast(parse_json(j) AS DECIMAL(5,1)),
  try_cast(parse_json(j) AS STRING), try_cast(parse_json(j) AS BINARY), try_cast(parse_json(j) AS DATE),
  try_cast(parse_json(j) AS TIMESTAMP), try_cast(parse_json(j) AS TIMESTAMP_NTZ), try_cast(parse_json(j) AS ARRAY<INT>),
  try_cast(parse_json(j) AS ARRAY<VARIANT>), try_cast(parse_json(j) AS MAP<STRING, STRING>), try_cast(parse_json(j) AS STRUCT<b: INT, A: INT>) FROM VALUES
  ('null'), ('true'), ('0'), ('-0'), ('-0.0'), ('1.10'), ('1e2'), ('1E-7'), ('0.0001'), ('12345678.5'), ('1e400'),
  ('123456789012345678901234567890'), ('""'), ('"null"'), ('"1e5"'), ('"é😀"'), (r'"a\"b\\c\/\u00e9\u0001\n"'),
  (r'"\ud83d\ude00"'), ('[]'), ('{}'), ('[1, 2.50, "x", null]'), ('{"b": 1, "c": {"d": [1e3]}}'), ('["😀"]'), ('{"b":null}'),
  ('1.0'), ('100.0'), ('0.000'), ('-0.50'), ('0.12345678901234567890123'), ('1234567890123456789012345678901234567890'),
  ('9223372036854775808'), ('300'), ('1.5e0'), ('"12"'), ('"2024-03-05"'), ('"2024-03-05 10:00:00"'), ('"t"'),
  ('{"b":1,"a":2,"B":3,"é":4}'), ('[1.0,{"a":1e0},"1.0"]'), ('[1,1.5]'), ('[1,"x"]'), ('[{"a":1},{"a":1e1,"b c":null}]') t(j)
SELECT v:a, v:A, v:a.b[1]::INT, v:['x y'], v:a['b'][5], v:n, v:n::STRING, variant_get(v, '$.a["b"][0]', 'string'), variant_get(v, '$'),
  try_variant_get(v, '$.a', 'int') FROM (SELECT parse_json(j) AS v FROM VALUES ('{"a":{"b":[1.50,2]},"x y":"é","n":null}'), ('[1]'), (NULL) t(j))
SELECT p, variant_get(parse_json('{"a":[1,2],"":3,"é":4}'), p, 'string') FROM VALUES ('$.a[1]'), ('$[""]'), ('$.é'), ('$.b'), (NULL) t(p)
SELECT to_json(CAST(i AS VARIANT)), to_json(CAST(s AS VARIANT)), to_json(CAST(d AS VARIANT)), to_json(CAST(n AS VARIANT)), to_json(CAST(array(n, NULL) AS VARIANT)),
  schema_of_variant(CAST(d AS VARIANT)), schema_of_variant(CAST(n AS VARIANT))
  FROM VALUES (1, 'a"\n😀', 1.5D, 1.50), (-1, '', 1e20, 100.00), (NULL, NULL, NULL, NULL) t(i, s, d, n)
SELECT to_json(to_variant_object(struct(t, date(t) AS d, X'01' AS b, map('k', array(1.1F)) AS m))), CAST(CAST(t AS VARIANT) AS TIMESTAMP)
  FROM VALUES (TIMESTAMP '2024-03-05 10:00:00.5'), (NULL) t(t)
SELECT g, schema_of_variant_agg(parse_json(j)) FROM VALUES (1, '{"a":1}'), (1, '{"a":1.5,"b":[]}'), (1, NULL), (2, '1'), (2, '"x"'), (3, NULL) t(g, j) GROUP BY g
SELECT schema_of_variant_agg(parse_json(j)) FROM VALUES ('1') t(j) WHERE j = '2'
SELECT j, e.* FROM VALUES ('{"b":1,"a":[2]}'), ('[null,"x"]'), ('1'), ('[]'), (NULL) t(j), LATERAL variant_explode(parse_json(j)) e
SELECT j, e.* FROM VALUES ('[1]'), ('1'), (NULL) t(j), LATERAL variant_explode_outer(parse_json(j)) e
SET spark.sql.ansi.enabled = both
SELECT parse_json(j) FROM VALUES ('{') t(j)
SELECT parse_json(j) FROM VALUES ('{"a":1,"a":2}') t(j)
SELECT parse_json(j)::INT FROM VALUES ('"x"') t(j)
SELECT parse_json(j)::TINYINT FROM VALUES ('300') t(j)
SELECT parse_json(j)::INT, parse_json(j)::DECIMAL(3,1), parse_json(j)::DOUBLE FROM VALUES ('1.96'), ('"7"'), ('true'), ('null') t(j)
SELECT variant_get(parse_json(j), '$', 'array<int>') FROM VALUES ('[1,"x"]') t(j)
SET spark.sql.ansi.enabled = true
SELECT variant_get(parse_json(j), 'a') FROM VALUES ('1') t(j)
SELECT variant_get('{}', '$.a')
SELECT variant_get(parse_json('1'), '$', 'map<int,int>')
SELECT CAST(named_struct('a', 1) AS VARIANT)
SELECT to_variant_object(map(1, 1))
SELECT to_variant_object(1)
SELECT parse_json('1') = parse_json('1')
