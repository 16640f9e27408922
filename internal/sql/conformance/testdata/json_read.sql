-- Records that are not standard JSON, or of another shape.
SELECT j, from_json(j, 'a INT, b STRING'), from_json(j, 'ARRAY<STRUCT<a: INT>>'), from_json(j, 'MAP<STRING, STRING>'),
  from_json(j, 'ARRAY<INT>'), from_json(j, 'a STRING, _corrupt_record STRING'), to_json(from_json(j, 'VARIANT')) FROM VALUES
  (NULL), (''), (' '), ('null'), ('1'), ('1x'), ('"s"'), ('true'), ('[]'), ('{}'), ('not json'), ('{"a":1'), ('{"a":1,}'),
  ('[1,]'), ('{"a":1} trailing'), ('{"a":1}{"a":2}'), ('{\'a\':\'it"s\'}'), ('{a:1}'), ('{"a":01}'), ('{"a":NaN}'),
  ('{"a":-Infinity}'), ('{"b":nan,"a":1}'), ('{"a":+1}'), ('{"a":.5}'), ('{"a":1.}'), ('{"a":"x\ny"}'), (r'{"a":"\q"}'),
  (r'{"a":1,"b":"\q"}'), ('{"a":1 "b":2}'), ('{"a":1]'), ('/* c */{"a":1}'), (' \n{ "a" :\t1 }'), ('{"a":tru}'), ('{"a":"x') t(j)

-- Each value as each type.
SELECT j, from_json(j, 'a BOOLEAN').a, from_json(j, 'a TINYINT').a, from_json(j, 'a SMALLINT').a,
  from_json(j, 'a INT').a, from_json(j, 'a BIGINT').a, from_json(j, 'a FLOAT').a,
  from_json(j, 'a DOUBLE').a, from_json(j, 'a DECIMAL(7,2)').a, from_json(j, 'a DECIMAL(38,0)').a,
  from_json(j, 'a STRING').a, from_json(j, 'a INTERVAL DAY').a, from_json(j, 'a ARRAY<STRING>').a,
  from_json(j, 'a STRUCT<b: INT>').a, from_json(j, 'a MAP<STRING, STRING>').a,
  hex(from_json(j, 'a BINARY').a), to_json(from_json(j, 'a VARIANT')) FROM VALUES
  ('{"a":null}'), ('{"a":true}'), ('{"a":0}'), ('{"a":-0}'), ('{"a":-0.0}'), ('{"a":1.10}'), ('{"a":1e2}'), ('{"a":1E-7}'),
  ('{"a":0.0001}'), ('{"a":12345678.5}'), ('{"a":1e400}'), ('{"a":123456789012345678901234567890}'), ('{"a":""}'),
  ('{"a":"null"}'), ('{"a":"1e5"}'), ('{"a":"é😀"}'), (r'{"a":"a\"b\\c\/\u00e9\u0001\n"}'), (r'{"a":"\ud83d\ude00"}'),
  ('{"a":[]}'), ('{"a":{}}'), ('{"a":[1, 2.50, "x", null]}'), ('{"a":{"b": 1, "c": {"d": [1e3]}}}'), ('{"a":["😀"]}'),
  ('{"a":{"b":null}}'), ('{"A":1}'), (r'{"\u0061":1}'), ('{"a":1,"a":2}'), ('{"a":null,"a":2}'), ('{"a":{"c":1},"a":{"b":2}}'),
  ('{"a":127}'), ('{"a":200}'), ('{"a":256}'), ('{"a":-129}'), ('{"a":40000}'), ('{"a":3000000000}'),
  ('{"a":9223372036854775807}'), ('{"a":9223372036854775808}'), ('{"a":1.0}'), ('{"a":1.005}'), ('{"a":99999.995}'),
  ('{"a":"1"}'), ('{"a":"1,234.5"}'), ('{"a":"NaN"}'), ('{"a":"+INF"}'), ('{"a":"true"}'), ('{"a":"AQI="}'), ('{"a":"AQI"}'),
  ('{"a":0.1}'), ('{"a":16777217}'), ('{"a":"INTERVAL \'1\' DAY"}') t(j)
SELECT j, from_json(j, 'a DATE').a, from_json(j, 'a TIMESTAMP').a, from_json(j, 'a TIMESTAMP_NTZ').a FROM VALUES
  ('{"a":"2024-03-05"}'), ('{"a":"2024-02-29"}'), ('{"a":"2023-02-29"}'), ('{"a":"2024-3-5"}'), ('{"a":"2024"}'), ('{"a":"12"}'),
  ('{"a":""}'), ('{"a":1700000000}'), ('{"a":1.5}'), ('{"a":"2024-03-10T02:30:00"}'), ('{"a":"2024-03-05 10:00:00.123456"}'),
  ('{"a":"2024-03-05T10:00:00.123456789Z"}'), ('{"a":"2024-03-05T10:00:00Z"}'), ('{"a":"2024-03-05T10:00:00+05:30"}'),
  ('{"a":"2024-03-05T10:00:00GMT+01:00"}'), ('{"a":"2024-03-05T24:00:00"}'), ('{"a":"2024-03-05T10:00"}'),
  ('{"a":" 2024-03-05 "}'), ('{"a":"05/03/2024"}'), ('{"a":"1500-01-01"}'), ('{"a":"now"}') t(j)
SET spark.sql.session.timeZone = America/New_York
SELECT j, from_json(j, 'a DATE').a, from_json(j, 'a TIMESTAMP').a, from_json(j, 'a TIMESTAMP_NTZ').a FROM VALUES
  ('{"a":"2024-03-05"}'), ('{"a":"2024-02-29"}'), ('{"a":"2023-02-29"}'), ('{"a":"2024-3-5"}'), ('{"a":"2024"}'), ('{"a":"12"}'),
  ('{"a":""}'), ('{"a":1700000000}'), ('{"a":1.5}'), ('{"a":"2024-03-10T02:30:00"}'), ('{"a":"2024-03-05 10:00:00.123456"}'),
  ('{"a":"2024-03-05T10:00:00.123456789Z"}'), ('{"a":"2024-03-05T10:00:00Z"}'), ('{"a":"2024-03-05T10:00:00+05:30"}'),
  ('{"a":"2024-03-05T10:00:00GMT+01:00"}'), ('{"a":"2024-03-05T24:00:00"}'), ('{"a":"2024-03-05T10:00"}'),
  ('{"a":" 2024-03-05 "}'), ('{"a":"05/03/2024"}'), ('{"a":"1500-01-01"}'), ('{"a":"now"}') t(j)
SET spark.sql.session.timeZone = UTC
SELECT from_json(j, 'a DATE', map('dateFormat', 'dd/MM/yyyy')), from_json(j, 'a TIMESTAMP', map('TIMESTAMPFORMAT', 'dd/MM/yyyy', 'timeZone', 'Asia/Tokyo')) FROM VALUES
  ('{"a":"05/03/2024"}'), ('{"a":"x"}') t(j)

-- What remains of a record of which a part does not fit.
SELECT j, from_json(j, 'a INT, s STRUCT<x: INT, y: INT>, l ARRAY<INT>, ls ARRAY<STRUCT<x: INT>>, z INT'),
  from_json(j, 'a INT, m MAP<STRING, INT>, z INT') FROM VALUES
  ('{"a":1,"s":{"x":1,"y":2},"l":[1,null],"ls":[{"x":1},null,{}],"z":2}'), ('{"z":2,"extra":{"a":[5]},"a":1}'),
  ('{"a":"x","z":2}'), ('{"a":1,"s":{"x":"bad","y":2},"z":2}'), ('{"a":1,"s":[1],"z":2}'), ('{"a":1,"l":[1,"x",3],"z":2}'),
  ('{"a":1,"l":[[1],{"z":9}],"z":2}'), ('{"a":1,"l":5,"z":2}'), ('{"a":1,"ls":[{"x":"bad"},{"x":2}],"z":2}'),
  ('{"a":1,"ls":[1,{"x":2}],"z":2}'), ('{"a":1,"ls":{"x":2},"z":2}'), ('{"a":1,"m":{"k":1,"l":null},"z":2}'),
  ('{"a":1,"m":{"k":1,"l":"x"},"z":2}'), ('{"a":1,"s":{"x":oops},"z":2}'), ('{"a":1,"l":[1,,2],"z":2}'), ('{"a":1,"s":{"x":1'),
  ('{"a":1,"l":[1'), ('{"a":1,"a":"x"}'), ('{"l":[-"],"z":2}') t(j)

-- Options and schemas.
SELECT from_json(j, 'a STRING', map('allowComments', 'true')) FROM VALUES ('{"a":/* c */1} // d') t(j)
SELECT from_json(j, 'a STRING', map('allowUnquotedFieldNames', 'true')) FROM VALUES ('{a:1}') t(j)
SELECT from_json(j, 'a STRING', map('allowNumericLeadingZeros', 'true')) FROM VALUES ('{"a":007}') t(j)
SELECT from_json(j, 'a STRING', map('allowBackslashEscapingAnyCharacter', 'true')) FROM VALUES (r'{"a":"\q"}') t(j)
SELECT from_json(j, 'a STRING', map('allowUnquotedControlChars', 'true')) FROM VALUES ('{"a":"x\ty"}') t(j)
SELECT from_json('{\'a\':1}', 'a INT', map('allowSingleQuotes', 'false')), from_json('{"a":NaN}', 'a DOUBLE', map('allowNonNumericNumbers', 'false'))
SELECT from_json('x', 'bad STRING, a INT', map('columnNameOfCorruptRecord', 'bad')), from_json('{"a":1}', 'a INT', map('unknown', 'x'))
SELECT from_json(j, schema_of_json('{"b":[1.5],"a":"x"}')) AS v, from_json(j, 'a ' || 'STRING') AS w FROM VALUES ('{"a":"y","b":[2]}') t(j)
SELECT from_json(j, '`a b` INT, `it\'s` INT, `a.c` INT') AS v FROM VALUES ('{"a b":1,"it\'s":2,"a.c":3}'), ('{"a b":1,"abc":3}') t(j)
SELECT from_json(j, 'a INT, A INT') FROM VALUES ('{"a":1,"A":2}') t(j)
SELECT from_json(NULL, 'a INT')
SET spark.sql.ansi.enabled = both
SELECT from_json(j, 'a INT', map('mode', 'FAILFAST')) FROM VALUES ('{"a":1}'), ('{"b":1}'), ('') t(j)
SELECT from_json(j, 'a INT', map('mode', 'failfast')) FROM VALUES ('{"a":"x"}') t(j)
SELECT from_json(j, 'a INT') FROM VALUES ('{"a":99999999999}') t(j)
SET spark.sql.ansi.enabled = true
SELECT from_json('1', 'INT')
SELECT from_json('{}', 'MAP<INT, INT>')
SELECT from_json('{}', 'a NOSUCH')
SELECT from_json('{}', j) FROM VALUES ('a INT') t(j)
SELECT from_json('{}', 'a INT', map('mode', 1))
SELECT from_json('{}', 'a INT', 'mode')
REFUSED SELECT from_json('{}', 'a DATE', map('locale', 'de-DE'))

SELECT schema_of_json('{"b":1,"a":[1,2.5],"c":{"x y":null,"e":{}},"d":[]}')
SELECT schema_of_json('[{"a":1},{"a":"x","b":true}]')
SELECT schema_of_json('[1,123456789012345678901234567890]')
SELECT schema_of_json('[[1],2]')
SELECT schema_of_json('{}')
SELECT schema_of_json('[{}]')
SELECT schema_of_json('[[{}]]')
SELECT schema_of_json('null')
SELECT schema_of_json('')
SELECT schema_of_json('{"":1,"1a":2,"select":3}')
SELECT schema_of_json('{"a":1,"a":"x"}'), ('{"l":[-"],"z":2}')
SELECT schema_of_json('"2024-01-01"')
SELECT schema_of_json('{"a":1}', map('primitivesAsString', 'true'))
SELECT schema_of_json(j) FROM VALUES ('1') t(j)
