-- LIKE.
SELECT s, s LIKE 'a%', s NOT LIKE '%c', s LIKE '_', s LIKE 'a\\_c', s LIKE 'a\\\\c', s LIKE 'a/%c' ESCAPE '/', s LIKE 'a\\c' ESCAPE 'é', s LIKE '', like(s, 'a_c'), s ILIKE 'A_C', s ILIKE 'É', s ILIKE 'i_'
  FROM VALUES ('abc'), ('a_c'), ('a%c'), ('a\\c'), ('a\nc'), ('é'), ('😀'), ('İ'), (''), (NULL) t(s)
SELECT s, p, s LIKE p, s ILIKE p, s LIKE p ESCAPE '/' FROM VALUES ('a_c'), ('A\\c'), ('É'), (NULL) a(s), VALUES ('a\\_c'), ('a\\\\%'), ('a/_c'), ('é'), ('%'), (NULL) b(p)
SELECT 123 LIKE '1%', 'a' LIKE NULL, 'abc' LIKE ANY ('x%', 'a%') v, 'abc' LIKE ALL ('%c', 'b%') w
SELECT 'a' LIKE p FROM VALUES ('a\\') t(p)
SELECT 'a' LIKE p FROM VALUES ('\\a') t(p)
REFUSED SELECT 'a' LIKE '\\a'

-- Where RE2 and Java differ.
SELECT s, s RLIKE '^a.c$', s REGEXP '^\\w+\\z', regexp(s, '\\s'), regexp_like(s, '(?i)É|k'), rlike(s, '(?iu)É|k'), s RLIKE '\\bc', s RLIKE '(?m)^c$', s RLIKE '(?m)^', s RLIKE '(?s)a.c', s RLIKE '', s RLIKE '(?U)^\\w$'
  FROM VALUES ('abc'), ('abc\n'), ('abc\r\n'), ('abc\n\n'), ('a\rc'), ('a\u2028c'), ('\u000b'), ('é'), ('éc'), ('e\u0301c'), ('\u212a'), (''), (NULL) t(s)
SELECT s, regexp_replace(s, 'a*', '-'), regexp_replace(s, 'a*', ''), regexp_replace(s, '^\\s+|\\s+$', ''), regexp_replace(s, '$', '!'), regexp_replace(s, '', '-'), regexp_replace(s, '\\b', '|'), regexp_replace(s, '^a', '')
  FROM VALUES ('baaac'), ('aa é\n'), (' a '), (''), (NULL) t(s)
SELECT regexp_replace(s, '(\\d+)-(?<month>\\d+)(x)?', '$' '{month}/$1$3$10\\$\\\\'), regexp_replace(s, '-', '\\1'), regexp_replace(s, '\\.', '$0$0'), regexp_replace(s, '\\d', r), regexp_replace(s, '^\\d', 'x', 4), regexp_replace(s, '\\d', 'x', 99)
  FROM VALUES ('2024-03.', '<$0>'), ('é😀1', 'r'), ('1', NULL), (NULL, 'r') t(s, r)
SELECT regexp_replace(s, 'a', '$2') FROM VALUES ('b') t(s)
SELECT regexp_replace(s, 'a', '$2') FROM VALUES ('a') t(s)
SELECT regexp_replace(s, 'a', '\\') FROM VALUES ('a') t(s)
SELECT regexp_replace('a', 'a', 'b', 0)
SELECT s, regexp_extract(s, '([a-z]+)(\\d)?'), regexp_extract(s, '([a-z]+)(\\d)?', 2), regexp_extract_all(s, '([a-z]+)(\\d)?', 2), regexp_extract_all(s, '\\d*', 0), regexp_substr(s, '\\d*'), regexp_substr(s, '\\d+'),
  regexp_count(s, '[a-z]'), regexp_count(s, '\\d*'), regexp_instr(s, '\\d'), regexp_instr(s, '(b)(\\d)', 2), regexp_extract(s, '(?<=b)(\\d)'), regexp_extract(s, '(a)', NULL)
  FROM VALUES ('ab12cd'), ('éb3'), ('7'), ('-'), (''), (NULL) t(s)
SELECT regexp_instr(s, 'b'), regexp_extract(s, '(.)(.)(.)(.)(.)(.)(.)(.)(.)(.)(.)', 11), regexp_extract(s, 'z', 5) FROM VALUES ('é😀bcdefghijk') t(s)
SELECT regexp_extract(s, 'a') FROM VALUES ('a') t(s)
SELECT regexp_extract_all(s, '(a)', -1) FROM VALUES ('a') t(s)
SELECT s, split(s, ','), split(s, ',', 2), split(s, ',', 1), split(s, '\\.|,', 0), split(s, '\\s*,\\s*'), split(s, '[,.]', 3), split(s, ''), split(s, '', 2), split(s, 'x*'), split(s, '(?=,)'), split(s, '^,'), split(s, '|'), size(split(s, '.'))
  FROM VALUES (',a , é.b,,'), ('a'), (''), (NULL) t(s)
SELECT p, n, split('a,é,', p, n) FROM VALUES (','), (''), ('\\b'), (NULL) a(p), VALUES (-1), (2), (4), (9), (NULL) b(n)

-- Syntax, with patterns that are not literals.
SELECT p, regexp_extract_all('aB]-^ é_1\t&.aa\r\nΩ中{', p, 0)
  FROM VALUES ('[]a]'), ('[^]a]+'), ('[a-]'), ('[\\w-.]+'), ('[a-z&&[^b-y]]'), ('[a[0-9]]'), ('[^a[B]]+'), ('[&]'), ('\\Q.a\\E+'), ('[\\Q]-\\E]'), ('\\p{Punct}'), ('\\P{L}+'), ('\\p{IsGreek}'), ('\\p{IsHan}'), ('\\pL+'),
  ('(?i)\\p{Lower}'), ('(?i)\\p{Lu}'), ('(?i)[^b]+'), ('\\p{IsAlphabetic}'), ('\\p{InGreek}'), ('\\h'), ('\\v'), ('\\R'), ('\\R{2}'), ('\\R\n'), ('\\x61\\u0042'), ('\\0141'), ('\\cI'), ('\\x{e9}'), ('(a)\\1'), ('(?<n>a)\\k<n>'), ('(?i)(A)\\1'),
  ('a++a'), ('(?>a|aB)]'), ('a{2}'), ('a{1,}?'), ('a{1}{2}'), ('(?x) a  B # note'), ('(?i:b)]|A'), ('(a(?i))b'), ('(a*)*'), ('(|a)+'), ('(?<!a)a(?!B)'), ('\\Ga'), ('\\B.'), ('(?m).$'), ('}|]'), ('\\é') t(p)
SELECT 'a' RLIKE p FROM VALUES ('(') t(p)
SELECT 'a' RLIKE p FROM VALUES ('*') t(p)
SELECT 'a' RLIKE p FROM VALUES ('{"a"') t(p)
SELECT 'a' RLIKE p FROM VALUES ('[b-a]') t(p)
SELECT 'a' RLIKE p FROM VALUES ('(?P<n>a)') t(p)
SELECT 'a' RLIKE p FROM VALUES ('\\y') t(p)
REFUSED SELECT 'a' RLIKE '('
REFUSED SELECT 'a' RLIKE '\\X'
