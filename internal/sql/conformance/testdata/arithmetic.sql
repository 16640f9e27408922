-- Integers
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, -a, abs(a)
  FROM VALUES (0Y), (1Y), (-7Y), (127Y), (-128Y), (NULL) l(a),
  VALUES (0Y), (1Y), (-7Y), (127Y), (-128Y), (NULL) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, try_add(a, b), try_subtract(a, b), try_multiply(a, b), try_divide(a, b), try_mod(a, b), if(try_add(a, b) IS NULL, NULL, a + b) c0,
  if(try_subtract(a, b) IS NULL, NULL, a - b) c1, if(try_multiply(a, b) IS NULL, NULL, a * b) c2,
  if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4, if(try_mod(a, b) IS NULL, NULL, pmod(a, b)) c5
  FROM VALUES (0Y), (1Y), (-7Y), (127Y), (-128Y), (NULL) l(a),
  VALUES (0Y), (1Y), (-7Y), (127Y), (-128Y), (NULL) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, -a, abs(a)
  FROM VALUES (0), (-1), (70000), (2147483647), (-2147483648), (NULL) l(a),
  VALUES (0), (-1), (70000), (2147483647), (-2147483648), (NULL) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, try_add(a, b), try_subtract(a, b), try_multiply(a, b), try_divide(a, b), try_mod(a, b), if(try_add(a, b) IS NULL, NULL, a + b) c0,
  if(try_subtract(a, b) IS NULL, NULL, a - b) c1, if(try_multiply(a, b) IS NULL, NULL, a * b) c2,
  if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4, if(try_mod(a, b) IS NULL, NULL, pmod(a, b)) c5
  FROM VALUES (0), (-1), (70000), (2147483647), (-2147483648), (NULL) l(a),
  VALUES (0), (-1), (70000), (2147483647), (-2147483648), (NULL) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, -a, abs(a)
  FROM VALUES (0L), (-1L), (1700000000L), (9007199254740993L), (9223372036854775807L), (-9223372036854775808L) l(a),
  VALUES (0L), (-1L), (1700000000L), (9007199254740993L), (9223372036854775807L), (-9223372036854775808L) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, try_add(a, b), try_subtract(a, b), try_multiply(a, b), try_divide(a, b), try_mod(a, b), if(try_add(a, b) IS NULL, NULL, a + b) c0,
  if(try_subtract(a, b) IS NULL, NULL, a - b) c1, if(try_multiply(a, b) IS NULL, NULL, a * b) c2,
  if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4, if(try_mod(a, b) IS NULL, NULL, pmod(a, b)) c5
  FROM VALUES (0L), (-1L), (1700000000L), (9007199254740993L), (9223372036854775807L), (-9223372036854775808L) l(a),
  VALUES (0L), (-1L), (1700000000L), (9007199254740993L), (9223372036854775807L), (-9223372036854775808L) r(b)

-- Floating numbers
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), -a, abs(a), a = b, a < b, a <=> b, greatest(a, b), nanvl(a, b)
  FROM VALUES (0D), (-0D), (-7.5D), (2D), (1e308D), (NULL), (double('NaN')), (double('Inf')) l(a),
  VALUES (0D), (-0D), (-7.5D), (2D), (1e308D), (NULL), (double('NaN')), (double('Inf')) r(b)
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b)
  FROM VALUES (0F), (0.1F), (-7.5F), (3e38F) l(a),
  VALUES (0F), (0.1F), (-7.5F), (3e38F) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, try_add(a, b), try_subtract(a, b), try_multiply(a, b), try_divide(a, b), try_mod(a, b), if(try_add(a, b) IS NULL, NULL, a + b) c0,
  if(try_subtract(a, b) IS NULL, NULL, a - b) c1, if(try_multiply(a, b) IS NULL, NULL, a * b) c2,
  if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4, if(try_mod(a, b) IS NULL, NULL, pmod(a, b)) c5
  FROM VALUES (0D), (-0D), (-7.5D), (double('NaN')) l(a),
  VALUES (0D), (-0D), (-7.5D), (double('NaN')) r(b)

-- Decimals
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('0'::DECIMAL(15,2)), ('0.01'::DECIMAL(15,2)), ('-8'::DECIMAL(15,2)), ('9999999999999.99'::DECIMAL(15,2)) l(a),
  VALUES ('0'::DECIMAL(15,2)), ('0.01'::DECIMAL(15,2)), ('-8'::DECIMAL(15,2)), ('9999999999999.99'::DECIMAL(15,2)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('0'::DECIMAL(15,2)), ('0.01'::DECIMAL(15,2)), ('-8'::DECIMAL(15,2)), ('9999999999999.99'::DECIMAL(15,2)) l(a),
  VALUES ('0'::DECIMAL(15,2)), ('0.01'::DECIMAL(15,2)), ('-8'::DECIMAL(15,2)), ('9999999999999.99'::DECIMAL(15,2)) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('1'::DECIMAL(5,0)), ('-3'::DECIMAL(5,0)), ('8'::DECIMAL(5,0)), ('99999'::DECIMAL(5,0)) l(a),
  VALUES ('0'::DECIMAL(15,2)), ('0.01'::DECIMAL(15,2)), ('-8'::DECIMAL(15,2)), ('9999999999999.99'::DECIMAL(15,2)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('1'::DECIMAL(5,0)), ('-3'::DECIMAL(5,0)), ('8'::DECIMAL(5,0)), ('99999'::DECIMAL(5,0)) l(a),
  VALUES ('0'::DECIMAL(15,2)), ('0.01'::DECIMAL(15,2)), ('-8'::DECIMAL(15,2)), ('9999999999999.99'::DECIMAL(15,2)) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('0'::DECIMAL(38,18)), ('12.5'::DECIMAL(38,18)), ('-0.000000000000000005'::DECIMAL(38,18)), ('3.333333333333333333'::DECIMAL(38,18)),
  ('99999999999999999999.999999999999999999'::DECIMAL(38,18)) l(a),
  VALUES ('0'::DECIMAL(38,18)), ('12.5'::DECIMAL(38,18)), ('-0.000000000000000005'::DECIMAL(38,18)), ('3.333333333333333333'::DECIMAL(38,18)),
  ('99999999999999999999.999999999999999999'::DECIMAL(38,18)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('0'::DECIMAL(38,18)), ('12.5'::DECIMAL(38,18)), ('-0.000000000000000005'::DECIMAL(38,18)), ('3.333333333333333333'::DECIMAL(38,18)),
  ('99999999999999999999.999999999999999999'::DECIMAL(38,18)) l(a),
  VALUES ('0'::DECIMAL(38,18)), ('12.5'::DECIMAL(38,18)), ('-0.000000000000000005'::DECIMAL(38,18)), ('3.333333333333333333'::DECIMAL(38,18)),
  ('99999999999999999999.999999999999999999'::DECIMAL(38,18)) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('-7'::DECIMAL(38,0)), ('0'::DECIMAL(38,0)), ('1e19'::DECIMAL(38,0)), ('99999999999999999999999999999999999999'::DECIMAL(38,0)) l(a),
  VALUES ('-7'::DECIMAL(38,0)), ('0'::DECIMAL(38,0)), ('1e19'::DECIMAL(38,0)), ('99999999999999999999999999999999999999'::DECIMAL(38,0)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('-7'::DECIMAL(38,0)), ('0'::DECIMAL(38,0)), ('1e19'::DECIMAL(38,0)), ('99999999999999999999999999999999999999'::DECIMAL(38,0)) l(a),
  VALUES ('-7'::DECIMAL(38,0)), ('0'::DECIMAL(38,0)), ('1e19'::DECIMAL(38,0)), ('99999999999999999999999999999999999999'::DECIMAL(38,0)) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('-7'::DECIMAL(38,0)), ('0'::DECIMAL(38,0)), ('1e19'::DECIMAL(38,0)), ('99999999999999999999999999999999999999'::DECIMAL(38,0)) l(a),
  VALUES ('0.5'::DECIMAL(38,38)), ('-1e-38'::DECIMAL(38,38)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('-7'::DECIMAL(38,0)), ('0'::DECIMAL(38,0)), ('1e19'::DECIMAL(38,0)), ('99999999999999999999999999999999999999'::DECIMAL(38,0)) l(a),
  VALUES ('0.5'::DECIMAL(38,38)), ('-1e-38'::DECIMAL(38,38)) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('0.5'::DECIMAL(38,38)), ('-1e-38'::DECIMAL(38,38)) l(a),
  VALUES ('1'::DECIMAL(5,0)), ('-3'::DECIMAL(5,0)), ('8'::DECIMAL(5,0)), ('99999'::DECIMAL(5,0)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('0.5'::DECIMAL(38,38)), ('-1e-38'::DECIMAL(38,38)) l(a),
  VALUES ('1'::DECIMAL(5,0)), ('-3'::DECIMAL(5,0)), ('8'::DECIMAL(5,0)), ('99999'::DECIMAL(5,0)) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('0.0000000005'::DECIMAL(20,10)), ('-7'::DECIMAL(20,10)), ('9999999999.9999999999'::DECIMAL(20,10)) l(a),
  VALUES ('0.0000000005'::DECIMAL(20,10)), ('-7'::DECIMAL(20,10)), ('9999999999.9999999999'::DECIMAL(20,10)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('0.0000000005'::DECIMAL(20,10)), ('-7'::DECIMAL(20,10)), ('9999999999.9999999999'::DECIMAL(20,10)) l(a),
  VALUES ('0.0000000005'::DECIMAL(20,10)), ('-7'::DECIMAL(20,10)), ('9999999999.9999999999'::DECIMAL(20,10)) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('0.000001'::DECIMAL(38,6)), ('-2'::DECIMAL(38,6)), ('0.5'::DECIMAL(38,6)), ('1e31'::DECIMAL(38,6)) l(a),
  VALUES ('0'::DECIMAL(15,2)), ('0.01'::DECIMAL(15,2)), ('-8'::DECIMAL(15,2)), ('9999999999999.99'::DECIMAL(15,2)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('0.000001'::DECIMAL(38,6)), ('-2'::DECIMAL(38,6)), ('0.5'::DECIMAL(38,6)), ('1e31'::DECIMAL(38,6)) l(a),
  VALUES ('0'::DECIMAL(15,2)), ('0.01'::DECIMAL(15,2)), ('-8'::DECIMAL(15,2)), ('9999999999999.99'::DECIMAL(15,2)) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('0.000001'::DECIMAL(38,6)), ('-2'::DECIMAL(38,6)), ('0.5'::DECIMAL(38,6)), ('1e31'::DECIMAL(38,6)) l(a),
  VALUES ('0.000001'::DECIMAL(38,6)), ('-2'::DECIMAL(38,6)), ('0.5'::DECIMAL(38,6)), ('1e31'::DECIMAL(38,6)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('0.000001'::DECIMAL(38,6)), ('-2'::DECIMAL(38,6)), ('0.5'::DECIMAL(38,6)), ('1e31'::DECIMAL(38,6)) l(a),
  VALUES ('0.000001'::DECIMAL(38,6)), ('-2'::DECIMAL(38,6)), ('0.5'::DECIMAL(38,6)), ('1e31'::DECIMAL(38,6)) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('0'::DECIMAL(15,2)), ('0.01'::DECIMAL(15,2)), ('-8'::DECIMAL(15,2)), ('9999999999999.99'::DECIMAL(15,2)) l(a),
  VALUES ('0'::DECIMAL(38,18)), ('12.5'::DECIMAL(38,18)), ('-0.000000000000000005'::DECIMAL(38,18)), ('3.333333333333333333'::DECIMAL(38,18)),
  ('99999999999999999999.999999999999999999'::DECIMAL(38,18)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('0'::DECIMAL(15,2)), ('0.01'::DECIMAL(15,2)), ('-8'::DECIMAL(15,2)), ('9999999999999.99'::DECIMAL(15,2)) l(a),
  VALUES ('0'::DECIMAL(38,18)), ('12.5'::DECIMAL(38,18)), ('-0.000000000000000005'::DECIMAL(38,18)), ('3.333333333333333333'::DECIMAL(38,18)),
  ('99999999999999999999.999999999999999999'::DECIMAL(38,18)) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('0.999999999'::DECIMAL(9,9)), ('-0.5'::DECIMAL(9,9)) l(a),
  VALUES ('-2'::DECIMAL(18,0)), ('999999999999999999'::DECIMAL(18,0)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('0.999999999'::DECIMAL(9,9)), ('-0.5'::DECIMAL(9,9)) l(a),
  VALUES ('-2'::DECIMAL(18,0)), ('999999999999999999'::DECIMAL(18,0)) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('0.999999999'::DECIMAL(9,9)), ('-0.5'::DECIMAL(9,9)) l(a),
  VALUES ('0.999999999'::DECIMAL(9,9)), ('-0.5'::DECIMAL(9,9)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('0.999999999'::DECIMAL(9,9)), ('-0.5'::DECIMAL(9,9)) l(a),
  VALUES ('0.999999999'::DECIMAL(9,9)), ('-0.5'::DECIMAL(9,9)) r(b)
SET spark.sql.ansi.enabled = false
SELECT a, b, a + b, a - b, a * b, a / b, a % b, pmod(a, b), a div b, a < b, a = b
  FROM VALUES ('0'::DECIMAL(38,18)), ('12.5'::DECIMAL(38,18)), ('-0.000000000000000005'::DECIMAL(38,18)), ('3.333333333333333333'::DECIMAL(38,18)),
  ('99999999999999999999.999999999999999999'::DECIMAL(38,18)) l(a),
  VALUES ('1'::DECIMAL(1,0)), ('-3'::DECIMAL(1,0)), ('8'::DECIMAL(1,0)) r(b)
SET spark.sql.ansi.enabled = true
SELECT a, b, if(try_add(a, b) IS NULL, NULL, a + b) c0, if(try_subtract(a, b) IS NULL, NULL, a - b) c1,
  if(try_multiply(a, b) IS NULL, NULL, a * b) c2, if(try_divide(a, b) IS NULL, NULL, a / b) c3, if(try_mod(a, b) IS NULL, NULL, a % b) c4
  FROM VALUES ('0'::DECIMAL(38,18)), ('12.5'::DECIMAL(38,18)), ('-0.000000000000000005'::DECIMAL(38,18)), ('3.333333333333333333'::DECIMAL(38,18)),
  ('99999999999999999999.999999999999999999'::DECIMAL(38,18)) l(a),
  VALUES ('1'::DECIMAL(1,0)), ('-3'::DECIMAL(1,0)), ('8'::DECIMAL(1,0)) r(b)
-- A tie rounds away from zero.
SELECT a / b
  FROM VALUES (1BD, 128BD), (-1BD, 128BD), (3BD, -128BD), (5BD, 128BD) t(a, b)

-- Types
SET spark.sql.ansi.enabled = both
SELECT y + y, y + s, s * i, i - l, l + f, f * f, f / f, f + d, n + y, n + s, n * i, n / l, n + f, n % d, n * 100, n / 3, n + 1Y, n - 10L,
  n * CAST(1 AS INT), n + NULL, NULL / n, y div y, n div 2, i + NULL, NULL + NULL, NULL div NULL, -NULL, +n, -n, abs(n), mod(i, 2),
  negative(i), positive(i)
  FROM VALUES (1Y, 2S, 3, 4L, 1.5F, 2.5D, 1.25) t(y, s, i, l, f, d, n)
SELECT x + 1, x * 1.5, x / 2, x % 2, 1F - x, -x, abs(x), try_add(x, 1)
  FROM VALUES ('7'), (' 8 ') t(x)
SELECT a + b
  FROM VALUES ('1', '2') t(a, b)
SELECT a + b
  FROM VALUES ('1.5', 1) t(a, b)
SELECT a div b
  FROM VALUES ('4', 2) t(a, b)
SELECT a div b
  FROM VALUES (4D, 2) t(a, b)
SELECT a + b
  FROM VALUES (true, 1) t(a, b)
SELECT a + NULL
  FROM VALUES ('1', 1) t(a, b)
SELECT try_add(a, b)
  FROM VALUES ('x', 1) t(a, b)

-- Errors
SET spark.sql.ansi.enabled = true
SELECT a + b
  FROM VALUES (2147483647, 1) t(a, b)
SELECT a * b
  FROM VALUES (127Y, 2Y) t(a, b)
SELECT a - b
  FROM VALUES (-9223372036854775808L, 1L) t(a, b)
SELECT -a
  FROM VALUES (-2147483648, 0) t(a, b)
SELECT abs(a)
  FROM VALUES (-2147483648, 0) t(a, b)
SELECT a div b
  FROM VALUES (-9223372036854775808L, -1L) t(a, b)
SELECT a / b
  FROM VALUES (1, 0) t(a, b)
SELECT a / b
  FROM VALUES (1.5, 0.0) t(a, b)
SELECT a % b
  FROM VALUES (1, 0) t(a, b)
SELECT pmod(a, b)
  FROM VALUES (1D, 0D) t(a, b)
SELECT a div b
  FROM VALUES (1, 0) t(a, b)
SELECT a / b
  FROM VALUES (NULL, 0) t(a, b)
SELECT a + b
  FROM VALUES (99999999999999999999999999999999999999BD, 1BD) t(a, b)
SELECT a - b
  FROM VALUES (-99999999999999999999999999999999999999BD, 1BD) t(a, b)
SELECT a * b
  FROM VALUES (1e37BD, 10BD) t(a, b)
SELECT a / b
  FROM VALUES (1e37BD, 0.01) t(a, b)

-- Bits
SELECT a, b, a & b, a | b, a ^ b, ~a, a << b, a >> b, a >>> b, bit_count(a)
  FROM VALUES (0), (-1), (70000), (2147483647), (-2147483648), (NULL) l(a),
  VALUES (0), (1), (31), (33), (-1) r(b)
SELECT a, b, a & b, shiftleft(a, b), shiftright(a, b), shiftrightunsigned(a, b), bit_count(a), bit_get(a, b & 63)
  FROM VALUES (0L), (-1L), (1700000000L), (9007199254740993L), (9223372036854775807L), (-9223372036854775808L) l(a),
  VALUES (0), (1), (63), (65), (-1) r(b)
SELECT x << 7, x >>> 1, ~x, x & x, bit_count(x), getbit(x, 7), bit_count(x > 0)
  FROM VALUES (0Y), (1Y), (-7Y), (127Y), (-128Y), (NULL) t(x)
SELECT getbit(x, 32)
  FROM VALUES (1) t(x)
SELECT x & 1
  FROM VALUES (1.5) t(x)
