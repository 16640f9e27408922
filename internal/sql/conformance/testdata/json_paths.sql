-- Text that is not standard JSON, or has no such part.
SELECT j, get_json_object(j, '$.a'), get_json_object(j, '$'), json_array_length(j), json_object_keys(j) FROM VALUES
  (NULL), (''), (' '), ('null'), ('1'), ('1x'), ('"s"'), ('true'), ('[]'), ('{}'), ('not json'), ('{"a":1'), ('{"a":1,}'),
  ('[1,]'), ('{"a":1} trailing'), ('{"a":1}{"a":2}'), ('{\'a\':\'it"s\'}'), ('{a:1}'), ('{"a":01}'), ('{"a":NaN}'),
  ('{"a":-Infinity}'), ('{"b":nan,"a":1}'), ('{"a":+1}'), ('{"a":.5}'), ('{"a":1.}'), ('{"a":"x\ny"}'), (r'{"a":"\q"}'),
  (r'{"a":1,"b":"\q"}'), ('{"a":1 "b":2}'), ('{"a":1]'), ('/* c */{"a":1}'), (' \n{ "a" :\t1 }'), ('{"a":tru}'), ('{"a":"x') t(j)
SELECT j, json_tuple(j, 'a', 'b', CAST(NULL AS STRING), 'a') FROM VALUES
  (NULL), (''), (' '), ('null'), ('1'), ('1x'), ('"s"'), ('true'), ('[]'), ('{}'), ('not json'), ('{"a":1'), ('{"a":1,}'),
  ('[1,]'), ('{"a":1} trailing'), ('{"a":1}{"a":2}'), ('{\'a\':\'it"s\'}'), ('{a:1}'), ('{"a":01}'), ('{"a":NaN}'),
  ('{"a":-Infinity}'), ('{"b":nan,"a":1}'), ('{"a":+1}'), ('{"a":.5}'), ('{"a":1.}'), ('{"a":"x\ny"}'), (r'{"a":"\q"}'),
  (r'{"a":1,"b":"\q"}'), ('{"a":1 "b":2}'), ('{"a":1]'), ('/* c */{"a":1}'), (' \n{ "a" :\t1 }'), ('{"a":tru}'), ('{"a":"x') t(j)

-- How values are spelled.
SELECT j, get_json_object(j, '$.a'), get_json_object(j, '$.a.b'), get_json_object(j, '$.a[3]'), json_object_keys(j) FROM VALUES
  ('{"a":null}'), ('{"a":true}'), ('{"a":0}'), ('{"a":-0}'), ('{"a":-0.0}'), ('{"a":1.10}'), ('{"a":1e2}'), ('{"a":1E-7}'),
  ('{"a":0.0001}'), ('{"a":12345678.5}'), ('{"a":1e400}'), ('{"a":123456789012345678901234567890}'), ('{"a":""}'),
  ('{"a":"null"}'), ('{"a":"1e5"}'), ('{"a":"é😀"}'), (r'{"a":"a\"b\\c\/\u00e9\u0001\n"}'), (r'{"a":"\ud83d\ude00"}'),
  ('{"a":[]}'), ('{"a":{}}'), ('{"a":[1, 2.50, "x", null]}'), ('{"a":{"b": 1, "c": {"d": [1e3]}}}'), ('{"a":["😀"]}'),
  ('{"a":{"b":null}}'), ('{"A":1}'), (r'{"\u0061":1}'), ('{"a":1,"a":2}'), ('{"a":null,"a":2}'), ('{"a":{"c":1},"a":{"b":2}}') t(j)
SELECT j, json_tuple(j, 'a') FROM VALUES
  ('{"a":null}'), ('{"a":true}'), ('{"a":0}'), ('{"a":-0}'), ('{"a":-0.0}'), ('{"a":1.10}'), ('{"a":1e2}'), ('{"a":1E-7}'),
  ('{"a":0.0001}'), ('{"a":12345678.5}'), ('{"a":1e400}'), ('{"a":123456789012345678901234567890}'), ('{"a":""}'),
  ('{"a":"null"}'), ('{"a":"1e5"}'), ('{"a":"é😀"}'), (r'{"a":"a\"b\\c\/\u00e9\u0001\n"}'), (r'{"a":"\ud83d\ude00"}'),
  ('{"a":[]}'), ('{"a":{}}'), ('{"a":[1, 2.50, "x", null]}'), ('{"a":{"b": 1, "c": {"d": [1e3]}}}'), ('{"a":["😀"]}'),
  ('{"a":{"b":null}}'), ('{"A":1}'), (r'{"\u0061":1}'), ('{"a":1,"a":2}'), ('{"a":null,"a":2}'), ('{"a":{"c":1},"a":{"b":2}}') t(j)

-- Paths, constant and not.
SELECT j, get_json_object(j, '$[0]'), get_json_object(j, '$[1]'), get_json_object(j, '$[*]'), get_json_object(j, '$[*][*]'),
  get_json_object(j, '$[0][*]'), get_json_object(j, '$[*][0]'), get_json_object(j, '$[*].a'), get_json_object(j, '$[*].a[*]'),
  get_json_object(j, '$[0].a'), get_json_object(j, '$.a[*].b'), get_json_object(j, '$.a.b'), get_json_object(j, '$.*'),
  get_json_object(j, '$.a b'), get_json_object(j, '$[\'a.b\']'), get_json_object(j, '$.0'), get_json_object(j, '$[-1]'),
  get_json_object(j, 'a'), get_json_object(j, ''), get_json_object(j, '$.'), get_json_object(j, '$..a'),
  get_json_object(j, '$[ 0]'), get_json_object(j, '$. a'), get_json_object(j, '$[\'*\']'), get_json_object(j, '$["a"]') FROM VALUES
  ('[]'), ('[1]'), ('["x"]'), ('[null]'), ('[1,"x"]'), ('[[1,2],[3],[],4]'), ('[[["x"]]]'), ('[{"a":"x"}]'),
  ('[{"a":"x"},{"b":1},{"a":null},{"a":[1,2]}]'), ('[{"a":[1]},{"a":[2,3]}]'),
  ('{"a":[{"b":1},{"b":2}],"a b":3,"*":4,"0":5,"a.b":6}') t(j)
SELECT p, get_json_object('{"a":[1,{"b":"x"}]}', p) FROM VALUES ('$.a'), ('$.a[1].b'), ('$.c'), ('bad'), (NULL) t(p)
SELECT get_json_object(NULL, '$'), get_json_object('1', NULL), json_array_length('[1,[2,3],{}]')
SELECT get_json_object('1')
SELECT json_tuple('{}')
SELECT json_tuple('{}', 1)
SELECT k, v FROM VALUES ('{"a":1,"b":2}', 'b') t(j, k) LATERAL VIEW json_tuple(j, k) x AS v
