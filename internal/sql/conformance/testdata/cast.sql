-- Each kind of value against each type: with ANSI mode off, under try_cast, and strictly where try_cast succeeds.

-- From TINYINT
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS BOOLEAN), CAST(x AS TINYINT), CAST(x AS SMALLINT), CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE),
  CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)), CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18)), CAST(x AS STRING)
  FROM VALUES (0Y), (1Y), (-7Y), (127Y), (-128Y), (NULL) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS BOOLEAN), try_cast(x AS TINYINT), try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT),
  try_cast(x AS FLOAT), try_cast(x AS DOUBLE), try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)),
  try_cast(x AS DECIMAL(38,18)), try_cast(x AS STRING), if(try_cast(x AS BOOLEAN) IS NULL, NULL, x::BOOLEAN) c0,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c1, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c2,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c3, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c4,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c5, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c6,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c7, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c8,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c9,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c10, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c11
  FROM VALUES (0Y), (1Y), (-7Y), (127Y), (-128Y), (NULL) t(x)

-- From SMALLINT
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS BOOLEAN), CAST(x AS TINYINT), CAST(x AS SMALLINT), CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE),
  CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)), CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18)), CAST(x AS STRING)
  FROM VALUES (0S), (-1S), (300S), (32767S), (-32768S) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS BOOLEAN), try_cast(x AS TINYINT), try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT),
  try_cast(x AS FLOAT), try_cast(x AS DOUBLE), try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)),
  try_cast(x AS DECIMAL(38,18)), try_cast(x AS STRING), if(try_cast(x AS BOOLEAN) IS NULL, NULL, x::BOOLEAN) c0,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c1, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c2,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c3, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c4,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c5, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c6,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c7, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c8,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c9,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c10, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c11
  FROM VALUES (0S), (-1S), (300S), (32767S), (-32768S) t(x)

-- From INT
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS BOOLEAN), CAST(x AS TINYINT), CAST(x AS SMALLINT), CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE),
  CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)), CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18)), CAST(x AS STRING)
  FROM VALUES (0), (-1), (70000), (2147483647), (-2147483648), (NULL) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS BOOLEAN), try_cast(x AS TINYINT), try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT),
  try_cast(x AS FLOAT), try_cast(x AS DOUBLE), try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)),
  try_cast(x AS DECIMAL(38,18)), try_cast(x AS STRING), if(try_cast(x AS BOOLEAN) IS NULL, NULL, x::BOOLEAN) c0,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c1, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c2,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c3, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c4,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c5, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c6,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c7, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c8,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c9,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c10, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c11
  FROM VALUES (0), (-1), (70000), (2147483647), (-2147483648), (NULL) t(x)

-- From BIGINT
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS BOOLEAN), CAST(x AS TINYINT), CAST(x AS SMALLINT), CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE),
  CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)), CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18)), CAST(x AS STRING)
  FROM VALUES (0L), (-1L), (1700000000L), (9007199254740993L), (9223372036854775807L), (-9223372036854775808L) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS BOOLEAN), try_cast(x AS TINYINT), try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT),
  try_cast(x AS FLOAT), try_cast(x AS DOUBLE), try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)),
  try_cast(x AS DECIMAL(38,18)), try_cast(x AS STRING), if(try_cast(x AS BOOLEAN) IS NULL, NULL, x::BOOLEAN) c0,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c1, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c2,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c3, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c4,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c5, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c6,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c7, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c8,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c9,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c10, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c11
  FROM VALUES (0L), (-1L), (1700000000L), (9007199254740993L), (9223372036854775807L), (-9223372036854775808L) t(x)

-- From FLOAT
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS BOOLEAN), CAST(x AS TINYINT), CAST(x AS SMALLINT), CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE),
  CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)), CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18)), CAST(x AS STRING)
  FROM VALUES (0F), (-0F), (0.1F), (-2.5F), (1e7F), (16777216F), (3.4e38F), (1.4e-45F), (1234.567F), (float('NaN')), (float('-Inf')) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS BOOLEAN), try_cast(x AS TINYINT), try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT),
  try_cast(x AS FLOAT), try_cast(x AS DOUBLE), try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)),
  try_cast(x AS DECIMAL(38,18)), try_cast(x AS STRING), if(try_cast(x AS BOOLEAN) IS NULL, NULL, x::BOOLEAN) c0,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c1, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c2,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c3, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c4,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c5, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c6,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c7, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c8,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c9,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c10, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c11
  FROM VALUES (0F), (-0F), (0.1F), (-2.5F), (1e7F), (16777216F), (3.4e38F), (1.4e-45F), (1234.567F), (float('NaN')), (float('-Inf')) t(x)

-- From DOUBLE
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS BOOLEAN), CAST(x AS TINYINT), CAST(x AS SMALLINT), CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE),
  CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)), CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18)), CAST(x AS STRING)
  FROM VALUES (0D), (-0D), (1.005D), (-2.5D), (0.001D), (0.00099D), (127.9D), (-128.9D), (9999999.5D), (1e7D), (2147483647.5D), (123456789.125D),
  (9.223372036854775807e18D), (1e22D), (4.9e-324D), (1.7976931348623157e308D), (NULL), (double('NaN')), (double('Inf')) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS BOOLEAN), try_cast(x AS TINYINT), try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT),
  try_cast(x AS FLOAT), try_cast(x AS DOUBLE), try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)),
  try_cast(x AS DECIMAL(38,18)), try_cast(x AS STRING), if(try_cast(x AS BOOLEAN) IS NULL, NULL, x::BOOLEAN) c0,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c1, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c2,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c3, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c4,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c5, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c6,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c7, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c8,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c9,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c10, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c11
  FROM VALUES (0D), (-0D), (1.005D), (-2.5D), (0.001D), (0.00099D), (127.9D), (-128.9D), (9999999.5D), (1e7D), (2147483647.5D), (123456789.125D),
  (9.223372036854775807e18D), (1e22D), (4.9e-324D), (1.7976931348623157e308D), (NULL), (double('NaN')), (double('Inf')) t(x)

-- From DECIMAL(5,2)
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS BOOLEAN), CAST(x AS TINYINT), CAST(x AS SMALLINT), CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE),
  CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)), CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18)), CAST(x AS STRING)
  FROM VALUES ('0'::DECIMAL(5,2)), ('-0.5'::DECIMAL(5,2)), ('1.55'::DECIMAL(5,2)), ('127.99'::DECIMAL(5,2)), ('999.99'::DECIMAL(5,2)),
  ('-999.95'::DECIMAL(5,2)) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS BOOLEAN), try_cast(x AS TINYINT), try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT),
  try_cast(x AS FLOAT), try_cast(x AS DOUBLE), try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)),
  try_cast(x AS DECIMAL(38,18)), try_cast(x AS STRING), if(try_cast(x AS BOOLEAN) IS NULL, NULL, x::BOOLEAN) c0,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c1, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c2,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c3, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c4,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c5, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c6,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c7, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c8,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c9,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c10, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c11
  FROM VALUES ('0'::DECIMAL(5,2)), ('-0.5'::DECIMAL(5,2)), ('1.55'::DECIMAL(5,2)), ('127.99'::DECIMAL(5,2)), ('999.99'::DECIMAL(5,2)),
  ('-999.95'::DECIMAL(5,2)) t(x)

-- From DECIMAL(3,3)
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS BOOLEAN), CAST(x AS TINYINT), CAST(x AS SMALLINT), CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE),
  CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)), CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18)), CAST(x AS STRING)
  FROM VALUES ('0'::DECIMAL(3,3)), ('-0.005'::DECIMAL(3,3)), ('0.995'::DECIMAL(3,3)) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS BOOLEAN), try_cast(x AS TINYINT), try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT),
  try_cast(x AS FLOAT), try_cast(x AS DOUBLE), try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)),
  try_cast(x AS DECIMAL(38,18)), try_cast(x AS STRING), if(try_cast(x AS BOOLEAN) IS NULL, NULL, x::BOOLEAN) c0,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c1, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c2,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c3, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c4,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c5, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c6,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c7, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c8,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c9,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c10, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c11
  FROM VALUES ('0'::DECIMAL(3,3)), ('-0.005'::DECIMAL(3,3)), ('0.995'::DECIMAL(3,3)) t(x)

-- From DECIMAL(38,18)
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS BOOLEAN), CAST(x AS TINYINT), CAST(x AS SMALLINT), CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE),
  CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)), CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18)), CAST(x AS STRING)
  FROM VALUES ('0'::DECIMAL(38,18)), ('1e-18'::DECIMAL(38,18)), ('-0.0000005'::DECIMAL(38,18)), ('0.1'::DECIMAL(38,18)),
  ('2147483648.5'::DECIMAL(38,18)), ('1234567.123456789012345678'::DECIMAL(38,18)),
  ('99999999999999999999.999999999999999999'::DECIMAL(38,18)) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS BOOLEAN), try_cast(x AS TINYINT), try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT),
  try_cast(x AS FLOAT), try_cast(x AS DOUBLE), try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)),
  try_cast(x AS DECIMAL(38,18)), try_cast(x AS STRING), if(try_cast(x AS BOOLEAN) IS NULL, NULL, x::BOOLEAN) c0,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c1, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c2,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c3, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c4,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c5, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c6,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c7, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c8,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c9,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c10, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c11
  FROM VALUES ('0'::DECIMAL(38,18)), ('1e-18'::DECIMAL(38,18)), ('-0.0000005'::DECIMAL(38,18)), ('0.1'::DECIMAL(38,18)),
  ('2147483648.5'::DECIMAL(38,18)), ('1234567.123456789012345678'::DECIMAL(38,18)),
  ('99999999999999999999.999999999999999999'::DECIMAL(38,18)) t(x)

-- From DECIMAL(38,0)
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS BOOLEAN), CAST(x AS TINYINT), CAST(x AS SMALLINT), CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE),
  CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)), CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18)), CAST(x AS STRING)
  FROM VALUES ('0'::DECIMAL(38,0)), ('-129'::DECIMAL(38,0)), ('9223372036854775808'::DECIMAL(38,0)),
  ('-99999999999999999999999999999999999999'::DECIMAL(38,0)) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS BOOLEAN), try_cast(x AS TINYINT), try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT),
  try_cast(x AS FLOAT), try_cast(x AS DOUBLE), try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)),
  try_cast(x AS DECIMAL(38,18)), try_cast(x AS STRING), if(try_cast(x AS BOOLEAN) IS NULL, NULL, x::BOOLEAN) c0,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c1, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c2,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c3, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c4,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c5, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c6,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c7, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c8,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c9,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c10, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c11
  FROM VALUES ('0'::DECIMAL(38,0)), ('-129'::DECIMAL(38,0)), ('9223372036854775808'::DECIMAL(38,0)),
  ('-99999999999999999999999999999999999999'::DECIMAL(38,0)) t(x)

-- From BOOLEAN
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS BOOLEAN), CAST(x AS TINYINT), CAST(x AS SMALLINT), CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE),
  CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)), CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18)), CAST(x AS STRING)
  FROM VALUES (true), (false), (NULL) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS BOOLEAN), try_cast(x AS TINYINT), try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT),
  try_cast(x AS FLOAT), try_cast(x AS DOUBLE), try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)),
  try_cast(x AS DECIMAL(38,18)), try_cast(x AS STRING), if(try_cast(x AS BOOLEAN) IS NULL, NULL, x::BOOLEAN) c0,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c1, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c2,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c3, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c4,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c5, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c6,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c7, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c8,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c9,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c10, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c11
  FROM VALUES (true), (false), (NULL) t(x)

-- Text to numbers
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS BOOLEAN), CAST(x AS TINYINT), CAST(x AS SMALLINT), CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE),
  CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)), CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18)), CAST(x AS BINARY)
  FROM VALUES (''), (' '), ('0'), ('-0'), ('+7'), (' 42 '), ('\t1\n'), ('007'), ('-'), ('+'), ('.'), ('1.'), ('.5'), ('-.5'), ('1.9'), ('-1.95'),
  ('128'), ('1-2'), ('--1'), ('1.2.3'), ('-.'), ('1e2'), ('1E-2'), ('1e'), ('1_000'), ('1,000'), ('0x1F'), ('1d'), ('1.5F'), ('1L'),
  ('2147483648'), ('-2147483648'), ('9223372036854775808'), ('0.00000000000000000051'), ('1e40'), ('1e400'), ('NaN'), ('nan'), ('inf'),
  ('-Infinity'), ('+INF'), ('infinit'), ('0x1p3'), ('t'), ('YES'), (' no '), ('maybe'), ('é'),
  ('123456789012345678901234567890123456789012'), (NULL) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS BOOLEAN), try_cast(x AS TINYINT), try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT),
  try_cast(x AS FLOAT), try_cast(x AS DOUBLE), try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)),
  try_cast(x AS DECIMAL(38,18)), try_cast(x AS BINARY), if(try_cast(x AS BOOLEAN) IS NULL, NULL, x::BOOLEAN) c0,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c1, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c2,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c3, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c4,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c5, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c6,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c7, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c8,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c9,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c10, if(try_cast(x AS BINARY) IS NULL, NULL, x::BINARY) c11
  FROM VALUES (''), (' '), ('0'), ('-0'), ('+7'), (' 42 '), ('\t1\n'), ('007'), ('-'), ('+'), ('.'), ('1.'), ('.5'), ('-.5'), ('1.9'), ('-1.95'),
  ('128'), ('1-2'), ('--1'), ('1.2.3'), ('-.'), ('1e2'), ('1E-2'), ('1e'), ('1_000'), ('1,000'), ('0x1F'), ('1d'), ('1.5F'), ('1L'),
  ('2147483648'), ('-2147483648'), ('9223372036854775808'), ('0.00000000000000000051'), ('1e40'), ('1e400'), ('NaN'), ('nan'), ('inf'),
  ('-Infinity'), ('+INF'), ('infinit'), ('0x1p3'), ('t'), ('YES'), (' no '), ('maybe'), ('é'),
  ('123456789012345678901234567890123456789012'), (NULL) t(x)

-- Dates and timestamps in UTC
SET spark.sql.session.timeZone = UTC
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS DATE), CAST(x AS TIMESTAMP), CAST(x AS TIMESTAMP_NTZ)
  FROM VALUES ('2024-02-29'), ('2023-02-29'), ('2024'), ('2024-3'), ('2024-3-5'), (' 2024-03-05 '), ('2024-03-05T'), ('2024-03-05 x'),
  ('2024-03-05 10'), ('2024-03-05 1:2'), ('2024-03-05T23:59:59.9999999'), ('2024-03-05 24:00:00'), ('2024-03-05 10:11:60'),
  ('2024-03-05 10:11:12.'), ('2024-03-05T10:11:12Z'), ('2024-03-05 10:11:12.5+05:30'), ('2024-03-05 10:11:12-0800'),
  ('2024-03-05 10:11:12 UTC'), ('2024-03-05 10:11:12 Europe/Paris'), ('2024-03-05 10:11:12 Mars'), ('2024-03-05 10:11Z'),
  ('2024-03-10 02:30:00'), ('2024-11-03 01:30:00'), ('0000-01-01'), ('0001-01-01'), ('-0044-03-15'), ('1582-10-10'),
  ('1883-01-01 00:00:00'), ('+12345-01-01'), ('9999-12-31 23:59:59'), ('2100-07-01 12:00:00'), ('24-03-05'), ('2024/03/05'), ('20240305'),
  ('2024-13-01'), ('2024-00-10'), ('infinity'), ('') t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS DATE), try_cast(x AS TIMESTAMP), try_cast(x AS TIMESTAMP_NTZ), if(try_cast(x AS DATE) IS NULL, NULL, x::DATE) c0,
  if(try_cast(x AS TIMESTAMP) IS NULL, NULL, x::TIMESTAMP) c1, if(try_cast(x AS TIMESTAMP_NTZ) IS NULL, NULL, x::TIMESTAMP_NTZ) c2
  FROM VALUES ('2024-02-29'), ('2023-02-29'), ('2024'), ('2024-3'), ('2024-3-5'), (' 2024-03-05 '), ('2024-03-05T'), ('2024-03-05 x'),
  ('2024-03-05 10'), ('2024-03-05 1:2'), ('2024-03-05T23:59:59.9999999'), ('2024-03-05 24:00:00'), ('2024-03-05 10:11:60'),
  ('2024-03-05 10:11:12.'), ('2024-03-05T10:11:12Z'), ('2024-03-05 10:11:12.5+05:30'), ('2024-03-05 10:11:12-0800'),
  ('2024-03-05 10:11:12 UTC'), ('2024-03-05 10:11:12 Europe/Paris'), ('2024-03-05 10:11:12 Mars'), ('2024-03-05 10:11Z'),
  ('2024-03-10 02:30:00'), ('2024-11-03 01:30:00'), ('0000-01-01'), ('0001-01-01'), ('-0044-03-15'), ('1582-10-10'),
  ('1883-01-01 00:00:00'), ('+12345-01-01'), ('9999-12-31 23:59:59'), ('2100-07-01 12:00:00'), ('24-03-05'), ('2024/03/05'), ('20240305'),
  ('2024-13-01'), ('2024-00-10'), ('infinity'), ('') t(x)
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS DATE), CAST(x AS TIMESTAMP), CAST(x AS TIMESTAMP_NTZ), CAST(x AS STRING), CAST(x AS TINYINT), CAST(x AS SMALLINT),
  CAST(x AS INT), CAST(x AS BIGINT), CAST(x AS FLOAT), CAST(x AS DOUBLE), CAST(x AS DECIMAL(4,1)), CAST(x AS DECIMAL(2,2)),
  CAST(x AS DECIMAL(20,4)), CAST(x AS DECIMAL(38,18))
  FROM VALUES (TIMESTAMP '1970-01-01 00:00:00'), (TIMESTAMP '1969-12-31 23:59:59.5'), (TIMESTAMP '2024-03-10 02:30:00'),
  (TIMESTAMP '2024-11-03 01:30:00.120'), (TIMESTAMP '0001-01-01 00:00:00'), (TIMESTAMP '1500-03-01 12:00:00'),
  (TIMESTAMP '9999-12-31 23:59:59.999999'), (NULL) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS DATE), try_cast(x AS TIMESTAMP), try_cast(x AS TIMESTAMP_NTZ), try_cast(x AS STRING), try_cast(x AS TINYINT),
  try_cast(x AS SMALLINT), try_cast(x AS INT), try_cast(x AS BIGINT), try_cast(x AS FLOAT), try_cast(x AS DOUBLE),
  try_cast(x AS DECIMAL(4,1)), try_cast(x AS DECIMAL(2,2)), try_cast(x AS DECIMAL(20,4)), try_cast(x AS DECIMAL(38,18)),
  if(try_cast(x AS DATE) IS NULL, NULL, x::DATE) c0, if(try_cast(x AS TIMESTAMP) IS NULL, NULL, x::TIMESTAMP) c1,
  if(try_cast(x AS TIMESTAMP_NTZ) IS NULL, NULL, x::TIMESTAMP_NTZ) c2, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c3,
  if(try_cast(x AS TINYINT) IS NULL, NULL, x::TINYINT) c4, if(try_cast(x AS SMALLINT) IS NULL, NULL, x::SMALLINT) c5,
  if(try_cast(x AS INT) IS NULL, NULL, x::INT) c6, if(try_cast(x AS BIGINT) IS NULL, NULL, x::BIGINT) c7,
  if(try_cast(x AS FLOAT) IS NULL, NULL, x::FLOAT) c8, if(try_cast(x AS DOUBLE) IS NULL, NULL, x::DOUBLE) c9,
  if(try_cast(x AS DECIMAL(4,1)) IS NULL, NULL, x::DECIMAL(4,1)) c10, if(try_cast(x AS DECIMAL(2,2)) IS NULL, NULL, x::DECIMAL(2,2)) c11,
  if(try_cast(x AS DECIMAL(20,4)) IS NULL, NULL, x::DECIMAL(20,4)) c12,
  if(try_cast(x AS DECIMAL(38,18)) IS NULL, NULL, x::DECIMAL(38,18)) c13
  FROM VALUES (TIMESTAMP '1970-01-01 00:00:00'), (TIMESTAMP '1969-12-31 23:59:59.5'), (TIMESTAMP '2024-03-10 02:30:00'),
  (TIMESTAMP '2024-11-03 01:30:00.120'), (TIMESTAMP '0001-01-01 00:00:00'), (TIMESTAMP '1500-03-01 12:00:00'),
  (TIMESTAMP '9999-12-31 23:59:59.999999'), (NULL) t(x)
SET spark.sql.ansi.enabled = true
SELECT x::DATE, x::TIMESTAMP, x::TIMESTAMP_NTZ, x::STRING
  FROM VALUES (TIMESTAMP_NTZ '1970-01-01 00:00:00'), (TIMESTAMP_NTZ '1969-12-31 23:59:59.5'), (TIMESTAMP_NTZ '2024-03-10 02:30:00'),
  (TIMESTAMP_NTZ '2024-11-03 01:30:00.120'), (TIMESTAMP_NTZ '0001-01-01 00:00:00'), (TIMESTAMP_NTZ '1500-03-01 12:00:00'),
  (TIMESTAMP_NTZ '9999-12-31 23:59:59.999999') t(x)
SELECT x::DATE, x::TIMESTAMP, x::TIMESTAMP_NTZ, x::STRING
  FROM VALUES (DATE '1970-01-01 00:00:00'), (DATE '1969-12-31 23:59:59.5'), (DATE '2024-03-10 02:30:00'), (DATE '2024-11-03 01:30:00.120'),
  (DATE '0001-01-01 00:00:00'), (DATE '1500-03-01 12:00:00'), (DATE '9999-12-31 23:59:59.999999') t(x)

-- Dates and timestamps in America/New_York
SET spark.sql.session.timeZone = America/New_York
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS DATE), CAST(x AS TIMESTAMP), CAST(x AS TIMESTAMP_NTZ)
  FROM VALUES ('2024-02-29'), ('2023-02-29'), ('2024'), ('2024-3'), ('2024-3-5'), (' 2024-03-05 '), ('2024-03-05T'), ('2024-03-05 x'),
  ('2024-03-05 10'), ('2024-03-05 1:2'), ('2024-03-05T23:59:59.9999999'), ('2024-03-05 24:00:00'), ('2024-03-05 10:11:60'),
  ('2024-03-05 10:11:12.'), ('2024-03-05T10:11:12Z'), ('2024-03-05 10:11:12.5+05:30'), ('2024-03-05 10:11:12-0800'),
  ('2024-03-05 10:11:12 UTC'), ('2024-03-05 10:11:12 Europe/Paris'), ('2024-03-05 10:11:12 Mars'), ('2024-03-05 10:11Z'),
  ('2024-03-10 02:30:00'), ('2024-11-03 01:30:00'), ('0000-01-01'), ('0001-01-01'), ('-0044-03-15'), ('1582-10-10'),
  ('1883-01-01 00:00:00'), ('+12345-01-01'), ('9999-12-31 23:59:59'), ('2100-07-01 12:00:00'), ('24-03-05'), ('2024/03/05'), ('20240305'),
  ('2024-13-01'), ('2024-00-10'), ('infinity'), ('') t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS DATE), try_cast(x AS TIMESTAMP), try_cast(x AS TIMESTAMP_NTZ), if(try_cast(x AS DATE) IS NULL, NULL, x::DATE) c0,
  if(try_cast(x AS TIMESTAMP) IS NULL, NULL, x::TIMESTAMP) c1, if(try_cast(x AS TIMESTAMP_NTZ) IS NULL, NULL, x::TIMESTAMP_NTZ) c2
  FROM VALUES ('2024-02-29'), ('2023-02-29'), ('2024'), ('2024-3'), ('2024-3-5'), (' 2024-03-05 '), ('2024-03-05T'), ('2024-03-05 x'),
  ('2024-03-05 10'), ('2024-03-05 1:2'), ('2024-03-05T23:59:59.9999999'), ('2024-03-05 24:00:00'), ('2024-03-05 10:11:60'),
  ('2024-03-05 10:11:12.'), ('2024-03-05T10:11:12Z'), ('2024-03-05 10:11:12.5+05:30'), ('2024-03-05 10:11:12-0800'),
  ('2024-03-05 10:11:12 UTC'), ('2024-03-05 10:11:12 Europe/Paris'), ('2024-03-05 10:11:12 Mars'), ('2024-03-05 10:11Z'),
  ('2024-03-10 02:30:00'), ('2024-11-03 01:30:00'), ('0000-01-01'), ('0001-01-01'), ('-0044-03-15'), ('1582-10-10'),
  ('1883-01-01 00:00:00'), ('+12345-01-01'), ('9999-12-31 23:59:59'), ('2100-07-01 12:00:00'), ('24-03-05'), ('2024/03/05'), ('20240305'),
  ('2024-13-01'), ('2024-00-10'), ('infinity'), ('') t(x)
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS DATE), CAST(x AS TIMESTAMP), CAST(x AS TIMESTAMP_NTZ), CAST(x AS STRING)
  FROM VALUES (TIMESTAMP '1970-01-01 00:00:00'), (TIMESTAMP '1969-12-31 23:59:59.5'), (TIMESTAMP '2024-03-10 02:30:00'),
  (TIMESTAMP '2024-11-03 01:30:00.120'), (TIMESTAMP '0001-01-01 00:00:00'), (TIMESTAMP '1500-03-01 12:00:00'),
  (TIMESTAMP '9999-12-31 23:59:59.999999'), (NULL) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS DATE), try_cast(x AS TIMESTAMP), try_cast(x AS TIMESTAMP_NTZ), try_cast(x AS STRING),
  if(try_cast(x AS DATE) IS NULL, NULL, x::DATE) c0, if(try_cast(x AS TIMESTAMP) IS NULL, NULL, x::TIMESTAMP) c1,
  if(try_cast(x AS TIMESTAMP_NTZ) IS NULL, NULL, x::TIMESTAMP_NTZ) c2, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c3
  FROM VALUES (TIMESTAMP '1970-01-01 00:00:00'), (TIMESTAMP '1969-12-31 23:59:59.5'), (TIMESTAMP '2024-03-10 02:30:00'),
  (TIMESTAMP '2024-11-03 01:30:00.120'), (TIMESTAMP '0001-01-01 00:00:00'), (TIMESTAMP '1500-03-01 12:00:00'),
  (TIMESTAMP '9999-12-31 23:59:59.999999'), (NULL) t(x)
SET spark.sql.ansi.enabled = true
SELECT x::DATE, x::TIMESTAMP, x::TIMESTAMP_NTZ, x::STRING
  FROM VALUES (TIMESTAMP_NTZ '1970-01-01 00:00:00'), (TIMESTAMP_NTZ '1969-12-31 23:59:59.5'), (TIMESTAMP_NTZ '2024-03-10 02:30:00'),
  (TIMESTAMP_NTZ '2024-11-03 01:30:00.120'), (TIMESTAMP_NTZ '0001-01-01 00:00:00'), (TIMESTAMP_NTZ '1500-03-01 12:00:00'),
  (TIMESTAMP_NTZ '9999-12-31 23:59:59.999999') t(x)
SELECT x::DATE, x::TIMESTAMP, x::TIMESTAMP_NTZ, x::STRING
  FROM VALUES (DATE '1970-01-01 00:00:00'), (DATE '1969-12-31 23:59:59.5'), (DATE '2024-03-10 02:30:00'), (DATE '2024-11-03 01:30:00.120'),
  (DATE '0001-01-01 00:00:00'), (DATE '1500-03-01 12:00:00'), (DATE '9999-12-31 23:59:59.999999') t(x)

-- Dates and timestamps in +05:30
SET spark.sql.session.timeZone = +05:30
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS DATE), CAST(x AS TIMESTAMP), CAST(x AS TIMESTAMP_NTZ)
  FROM VALUES ('2024-03-05T23:59:59.9999999'), ('2024-03-05 24:00:00'), ('2024-03-05 10:11:60'), ('2024-03-05 10:11:12.'), ('2024-03-05T10:11:12Z'),
  ('2024-03-05 10:11:12.5+05:30'), ('2024-03-05 10:11:12-0800'), ('2024-03-05 10:11:12 UTC'), ('2024-03-05 10:11:12 Europe/Paris'),
  ('2024-03-05 10:11:12 Mars') t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS DATE), try_cast(x AS TIMESTAMP), try_cast(x AS TIMESTAMP_NTZ), if(try_cast(x AS DATE) IS NULL, NULL, x::DATE) c0,
  if(try_cast(x AS TIMESTAMP) IS NULL, NULL, x::TIMESTAMP) c1, if(try_cast(x AS TIMESTAMP_NTZ) IS NULL, NULL, x::TIMESTAMP_NTZ) c2
  FROM VALUES ('2024-03-05T23:59:59.9999999'), ('2024-03-05 24:00:00'), ('2024-03-05 10:11:60'), ('2024-03-05 10:11:12.'), ('2024-03-05T10:11:12Z'),
  ('2024-03-05 10:11:12.5+05:30'), ('2024-03-05 10:11:12-0800'), ('2024-03-05 10:11:12 UTC'), ('2024-03-05 10:11:12 Europe/Paris'),
  ('2024-03-05 10:11:12 Mars') t(x)
SET spark.sql.ansi.enabled = false
SELECT x, CAST(x AS DATE), CAST(x AS TIMESTAMP), CAST(x AS TIMESTAMP_NTZ), CAST(x AS STRING)
  FROM VALUES (TIMESTAMP '1970-01-01 00:00:00'), (TIMESTAMP '1969-12-31 23:59:59.5'), (TIMESTAMP '2024-03-10 02:30:00'),
  (TIMESTAMP '2024-11-03 01:30:00.120'), (TIMESTAMP '0001-01-01 00:00:00'), (TIMESTAMP '1500-03-01 12:00:00'),
  (TIMESTAMP '9999-12-31 23:59:59.999999'), (NULL) t(x)
SET spark.sql.ansi.enabled = true
SELECT x, try_cast(x AS DATE), try_cast(x AS TIMESTAMP), try_cast(x AS TIMESTAMP_NTZ), try_cast(x AS STRING),
  if(try_cast(x AS DATE) IS NULL, NULL, x::DATE) c0, if(try_cast(x AS TIMESTAMP) IS NULL, NULL, x::TIMESTAMP) c1,
  if(try_cast(x AS TIMESTAMP_NTZ) IS NULL, NULL, x::TIMESTAMP_NTZ) c2, if(try_cast(x AS STRING) IS NULL, NULL, x::STRING) c3
  FROM VALUES (TIMESTAMP '1970-01-01 00:00:00'), (TIMESTAMP '1969-12-31 23:59:59.5'), (TIMESTAMP '2024-03-10 02:30:00'),
  (TIMESTAMP '2024-11-03 01:30:00.120'), (TIMESTAMP '0001-01-01 00:00:00'), (TIMESTAMP '1500-03-01 12:00:00'),
  (TIMESTAMP '9999-12-31 23:59:59.999999'), (NULL) t(x)
SET spark.sql.ansi.enabled = true
SELECT x::DATE, x::TIMESTAMP, x::TIMESTAMP_NTZ, x::STRING
  FROM VALUES (TIMESTAMP_NTZ '1970-01-01 00:00:00'), (TIMESTAMP_NTZ '1969-12-31 23:59:59.5'), (TIMESTAMP_NTZ '2024-03-10 02:30:00'),
  (TIMESTAMP_NTZ '2024-11-03 01:30:00.120'), (TIMESTAMP_NTZ '0001-01-01 00:00:00'), (TIMESTAMP_NTZ '1500-03-01 12:00:00'),
  (TIMESTAMP_NTZ '9999-12-31 23:59:59.999999') t(x)
SELECT x::DATE, x::TIMESTAMP, x::TIMESTAMP_NTZ, x::STRING
  FROM VALUES (DATE '1970-01-01 00:00:00'), (DATE '1969-12-31 23:59:59.5'), (DATE '2024-03-10 02:30:00'), (DATE '2024-11-03 01:30:00.120'),
  (DATE '0001-01-01 00:00:00'), (DATE '1500-03-01 12:00:00'), (DATE '9999-12-31 23:59:59.999999') t(x)

SET spark.sql.session.timeZone = UTC
SET spark.sql.ansi.enabled = both
SELECT x::TIMESTAMP
  FROM VALUES (0), (-1), (1700000000) t(x)
SELECT x::TIMESTAMP
  FROM VALUES (1.5D), (-1.0000005D), (1700000000.123D) t(x)
SELECT x::TIMESTAMP
  FROM VALUES (1.5), (-1.0000005), (1700000000.123) t(x)
SELECT x::TIMESTAMP
  FROM VALUES (1.5F) t(x)
SELECT x::TIMESTAMP
  FROM VALUES (double('NaN')) t(x)
SELECT x::BINARY
  FROM VALUES (1), (-2) t(x)
SELECT x::INT
  FROM VALUES (DATE '2024-01-01') t(x)
SELECT x::BOOLEAN
  FROM VALUES (TIMESTAMP '2024-01-01') t(x)
SELECT x::TIMESTAMP
  FROM VALUES (true) t(x)
SELECT x::DATE
  FROM VALUES (1) t(x)
SELECT x::INT
  FROM VALUES (X'31') t(x)
SELECT x::ARRAY<INT>
  FROM VALUES ('[1]') t(x)

-- Values that do not fit
SELECT x::INT
  FROM VALUES ('abc') t(x)
SELECT x::INT
  FROM VALUES ('1.5') t(x)
SELECT x::DOUBLE
  FROM VALUES ('') t(x)
SELECT x::BOOLEAN
  FROM VALUES ('maybe') t(x)
SELECT x::DATE
  FROM VALUES ('2023-02-29') t(x)
SELECT x::TIMESTAMP
  FROM VALUES ('noon') t(x)
SELECT x::DECIMAL(3,0)
  FROM VALUES ('1000') t(x)
SELECT x::TINYINT
  FROM VALUES (128) t(x)
SELECT x::INT
  FROM VALUES (3e9D) t(x)
SELECT x::BIGINT
  FROM VALUES (double('NaN')) t(x)
SELECT x::DECIMAL(5,2)
  FROM VALUES (double('NaN')) t(x)
SELECT x::DECIMAL(4,1)
  FROM VALUES (999.95) t(x)
SELECT x::DECIMAL(4,1)
  FROM VALUES (1000) t(x)
SELECT x::DECIMAL(4,1)
  FROM VALUES (1e10D) t(x)
SELECT x::INT
  FROM VALUES (3000000000.5) t(x)
SELECT x::SMALLINT
  FROM VALUES (TIMESTAMP '2024-01-01') t(x)
SELECT x::ARRAY<INT>
  FROM VALUES (array('1', 'x')) t(x)
SELECT x::INTERVAL DAY
  FROM VALUES ('x') t(x)
SELECT x::INTERVAL YEAR
  FROM VALUES (2147483647) t(x)

-- Intervals
SET spark.sql.ansi.enabled = true
SELECT x::STRING, x::BIGINT, x::DECIMAL(20,3), x::INTERVAL DAY, x::INTERVAL HOUR TO MINUTE, x::INTERVAL SECOND, x::INTERVAL MINUTE TO SECOND,
  try_cast(x AS TINYINT)
  FROM VALUES (INTERVAL '0 0:0:0' DAY TO SECOND), (INTERVAL '1 02:03:04.5' DAY TO SECOND), (INTERVAL '-100 23:59:59.999999' DAY TO SECOND) t(x)
SELECT x::STRING, x::INT, x::DECIMAL(5,1), x::INTERVAL YEAR, x::INTERVAL MONTH
  FROM VALUES (INTERVAL '0-0' YEAR TO MONTH), (INTERVAL '1-11' YEAR TO MONTH), (INTERVAL '-2-3' YEAR TO MONTH) t(x)
SELECT x::INTERVAL YEAR, x::INTERVAL YEAR TO MONTH, x::INTERVAL DAY, x::INTERVAL HOUR TO MINUTE, x::INTERVAL SECOND
  FROM VALUES (0), (-5), (100) t(x)
SELECT x::INTERVAL YEAR, x::INTERVAL MONTH, x::INTERVAL DAY, x::INTERVAL SECOND
  FROM VALUES (1.5), (-0.0000015) t(x)
SELECT try_cast(x AS INTERVAL YEAR), try_cast(x AS INTERVAL YEAR TO MONTH), try_cast(x AS INTERVAL DAY), try_cast(x AS INTERVAL DAY TO SECOND),
  try_cast(x AS INTERVAL HOUR TO MINUTE), try_cast(x AS INTERVAL SECOND)
  FROM VALUES ('1'), ('-1-2'), ('1-12'), ('1 2:3:4.5'), ('10:30'), ('10:60'), ('1.25'), ('INTERVAL \'3\' DAY'), ('interval -\'1-2\' year to month'),
  ('') t(x)
SELECT x::INTERVAL
  FROM VALUES ('1 month 2 days'), ('interval -1.5 seconds'), ('soon') t(x)

-- Nested values and bytes
SET spark.sql.ansi.enabled = both
SELECT x::STRING, x::ARRAY<STRING>, x::ARRAY<INT>, try_cast(x AS ARRAY<DECIMAL(1,0)>)
  FROM VALUES (array(1.5D, NULL, 20D)), (array()), (NULL) t(x)
SELECT x::STRING, x::MAP<STRING, DOUBLE>
  FROM VALUES (map(1, '2', 3, NULL)), (map()), (NULL) t(x)
SELECT x::STRING, x::STRUCT<p: STRING, q: ARRAY<TIMESTAMP>>
  FROM VALUES (struct(1 a, array(DATE '2024-01-01') b)), (struct(NULL a, NULL b)), (NULL) t(x)
SELECT try_cast(x AS ARRAY<INT>)
  FROM VALUES (array('1', 'x')) t(x)
SELECT try_cast(x AS STRUCT<a: INT>)
  FROM VALUES (struct('x')) t(x)
SELECT x::STRING, string(x)
  FROM VALUES (X'68C3A9'), (X''), (NULL) t(x)
SELECT boolean(x), tinyint(x), smallint(x), int(x), bigint(x), float(x), double(x), decimal(x), string(x), binary(x), typeof(x)
  FROM VALUES ('1'), (NULL) t(x)
SELECT date(x), timestamp(x)
  FROM VALUES ('2024-03-05 10:00:00'), (NULL) t(x)
SELECT CAST(2.7 AS INT), CAST(1.005D AS DECIMAL(5,2)), CAST(' 7 ' AS BIGINT), CAST(NULL AS DATE), CAST(1e-7 AS STRING), CAST('epoch' AS DATE)
