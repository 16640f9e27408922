SELECT j, to_json(from_csv(j, 'a STRING, b STRING, c INT')), from_csv(j, 'a STRING, _corrupt_record STRING'),
  to_json(from_csv(j, 'a STRING, b STRING, c INT', map('ignoreLeadingWhiteSpace', 'true', 'ignoreTrailingWhiteSpace', 'true'))) AS trimmed FROM VALUES
  (NULL), (''), (' '), ('a'), ('a,b,1'), ('a,b,1,2'), (',,'), ('"",,'), ('"a""b",c'), (r'"a\"b",c'), ('"a"b,c,1'), (' "a,b",1'),
  ('"a" ,b, 1'), ('"a" b",c'), ('a\nb,c,1'), ('"a\nb",c,1'), ('"abc'), ('#a,b,1'), (r'a"b,c\"d,+1'), (r'"a\\b","a\b",1.0'),
  ('"a"b"c,d",e'), ('"a""",b'), ('é,😀,x'), (' a , b ,1 '), ('a,"'), ('"a\\') t(j)
SELECT j, to_json(from_csv(j, 'a STRING, b STRING', map('escape', '"', 'sep', ';', 'nullValue', 'NA'))) AS v FROM VALUES
  ('"a""b";NA'), ('"";'), ('"NA";"x;y"'), ('"""";a,b') t(j)
SELECT j, from_csv(j, 'a BOOLEAN').a, from_csv(j, 'a TINYINT').a, from_csv(j, 'a BIGINT').a, from_csv(j, 'a FLOAT').a,
  from_csv(j, 'a DOUBLE').a, from_csv(j, 'a DECIMAL(6,2)').a, from_csv(j, 'a DATE').a, from_csv(j, 'a TIMESTAMP').a,
  from_csv(j, 'a TIMESTAMP_NTZ').a FROM VALUES
  ('TRUE'), ('t'), ('1'), (' 1'), ('200'), ('1.005'), ('1e2'), ('1d'), ('"1,234.5"'), ('NaN'), ('nan'), ('Inf'), ('-Infinity'),
  ('2024-03-05'), ('2024-03-05T10:00:00Z'), ('2024-03-05 10:00:00.5') t(j)
SELECT from_csv(j, 'a DATE, b INT', map('dateFormat', 'dd.MM.yyyy', 'delimiter', '\t')) FROM VALUES ('05.03.2024\t1') t(j)
SELECT from_csv(j, 'a INT', map('mode', 'FAILFAST')) FROM VALUES ('x') t(j)
SELECT from_csv('1', 'INT')
SELECT s, to_csv(struct(s, s AS t)), to_csv(struct(s, 1), map('quoteAll', 'true', 'sep', ';', 'escape', '"', 'nullValue', 'NA')) AS v
  FROM VALUES (''), (' '), (' x '), ('a,b'), ('a"b\\'), ('a\\b'), ('a\nb'), ('#a'), ('é😀'), (NULL) t(s)
SELECT to_csv(struct(i, i / 3, 1e10 * i, 0.00000001, i > 0, X'41FF', DATE '2024-03-05', TIMESTAMP '2024-03-05 10:00:00', INTERVAL 1 DAY)) AS v FROM VALUES (1), (NULL) t(i)
SELECT to_csv(struct(array(i, i), map('k', i), named_struct('x', i, 'y', array(DATE '2024-03-05')))) AS v,
  to_csv(struct(array(i, i), map('k', i)), map('nullValue', '-')) AS w FROM VALUES (1), (NULL) t(i)
SELECT to_csv(1)
SELECT schema_of_csv('1,3000000000,123456789012345678901,1.5,1e3,true,x,,2024-03-05,2024-03-05 10:00:00, 1') AS v, schema_of_csv('1;a', map('sep', ';'))
