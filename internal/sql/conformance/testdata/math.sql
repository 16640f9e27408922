SELECT x, sign(x), signum(x), sqrt(x), cbrt(x), exp(x), expm1(x), ln(x), log(x), log10(x), log2(x), log1p(x), rint(x)
  FROM VALUES (0D), (-0D), (1D), (-1D), (0.5D), (-0.3D), (2.5D), (27D), (1e-10D), (1e-300D), (710D), (-1e10D), (1e200D), (NULL), (double('NaN')),
  (double('Inf')), (double('-Inf')) t(x)
SELECT x, sin(x), cos(x), tan(x), cot(x), sec(x), csc(x), asin(x), acos(x), atan(x), sinh(x), cosh(x), tanh(x), asinh(x), acosh(x), atanh(x),
  degrees(x), radians(x)
  FROM VALUES (0D), (-0D), (1D), (-1D), (0.5D), (-0.3D), (2.5D), (27D), (1e-10D), (1e-300D), (710D), (-1e10D), (1e200D), (NULL), (double('NaN')),
  (double('Inf')), (double('-Inf')) t(x)
SELECT a, b, pow(a, b), power(a, b), hypot(a, b), atan2(a, b), log(a, b)
  FROM VALUES (0D), (-0D), (1D), (-1D), (0.5D), (3D), (1e200D), (NULL), (double('NaN')), (double('Inf')) l(a),
  VALUES (0D), (-0D), (1D), (-1D), (0.5D), (3D), (1e200D), (NULL), (double('NaN')), (double('Inf')) r(b)
SELECT e(), pi(), factorial(x), bin(x), sqrt(x)
  FROM VALUES (-1), (0), (5), (20), (21), (NULL) t(x)
SELECT width_bucket(x, 0, 10, 5), width_bucket(x, 10, 0, 5), width_bucket(x, 1, 1, 5), width_bucket(x, 0, 10, 0), width_bucket(x, 0.1, 0.7, 3),
  width_bucket(x, 0, 10, NULL)
  FROM VALUES (-1D), (0D), (0.3D), (2D), (9.99D), (10D), (NULL), (double('NaN')), (double('Inf')), (double('-Inf')) t(x)
SELECT width_bucket(x, INTERVAL 0 DAY, INTERVAL 10 DAY, 10)
  FROM VALUES (INTERVAL 36 HOURS) t(x)
SELECT conv(x, 10, 2), conv(x, 16, 10), conv(x, 16, -10), conv(x, 36, 36), conv(x, 1, 10), conv(x, 10, 37)
  FROM VALUES ('0'), ('-0'), ('100'), ('-10'), (' ff '), ('12z'), ('z'), ('-'), (''), ('é'), (NULL) t(x)
SET spark.sql.ansi.enabled = both
SELECT conv(x, 16, 10), conv(x, 16, -10)
  FROM VALUES ('FFFFFFFFFFFFFFFF'), ('-FFFFFFFFFFFFFFFE'), ('8000000000000000') t(x)
SELECT conv(x, 16, 10)
  FROM VALUES ('1FFFFFFFFFFFFFFFF') t(x)

-- Rounding
SET spark.sql.ansi.enabled = true
SELECT x, round(x), bround(x), ceil(x), ceiling(x), floor(x), round(x, 1), round(x, 2), round(x, 10), round(x, 30), round(x, -1), round(x, -400),
  bround(x, 1), bround(x, 2), bround(x, 10), bround(x, 30), bround(x, -1), bround(x, -400)
  FROM VALUES (0D), (-0.4D), (0.5D), (2.5D), (-3.5D), (0.49999999999999994D), (1.005D), (2.675D), (0.125D), (-0.25D), (25D), (1234567890123.455D),
  (4503599627370497D), (1e19D), (-1e300D), (1e-20D), (NULL), (double('NaN')), (double('Inf')) t(x)
SELECT x, round(x), bround(x), ceil(x), ceiling(x), floor(x), round(x, 1), round(x, 2), round(x, -1), bround(x, 1), bround(x, 2), bround(x, -1)
  FROM VALUES (0.5F), (1.005F), (0.25F), (-2.5F), (16777216F) t(x)
SELECT ceil(x, 1), ceil(x, -1), floor(x, 1), floor(x, -1)
  FROM VALUES (1.25D), (-11.01D) t(x)
SELECT x, round(x), bround(x), ceil(x), ceiling(x), floor(x), round(x, 0), round(x, 1), round(x, 2), round(x, 20), round(x, -1), round(x, -3),
  bround(x, 0), bround(x, 1), bround(x, 2), bround(x, 20), bround(x, -1), bround(x, -3), ceil(x, 0), ceil(x, 1), ceil(x, 2), ceil(x, 20),
  ceil(x, -1), ceil(x, -3), floor(x, 0), floor(x, 1), floor(x, 2), floor(x, 20), floor(x, -1), floor(x, -3)
  FROM VALUES ('0'::DECIMAL(5,2)), ('0.25'::DECIMAL(5,2)), ('-0.35'::DECIMAL(5,2)), ('2.5'::DECIMAL(5,2)), ('-2.5'::DECIMAL(5,2)), ('25'::DECIMAL(5,2)),
  ('999.99'::DECIMAL(5,2)), ('-999.95'::DECIMAL(5,2)), (NULL) t(x)
SELECT x, round(x), bround(x), ceil(x), ceiling(x), floor(x), round(x, 0), round(x, 1), round(x, 2), round(x, 20), round(x, -1), round(x, -3),
  bround(x, 0), bround(x, 1), bround(x, 2), bround(x, 20), bround(x, -1), bround(x, -3), ceil(x, 0), ceil(x, 1), ceil(x, 2), ceil(x, 20),
  ceil(x, -1), ceil(x, -3), floor(x, 0), floor(x, 1), floor(x, 2), floor(x, 20), floor(x, -1), floor(x, -3)
  FROM VALUES ('0.995'::DECIMAL(3,3)), ('-0.5'::DECIMAL(3,3)), ('0.005'::DECIMAL(3,3)), (NULL) t(x)
SELECT x, round(x), bround(x), ceil(x), ceiling(x), floor(x), round(x, 0), round(x, 1), round(x, 2), round(x, 20), round(x, -1), round(x, -3),
  bround(x, 0), bround(x, 1), bround(x, 2), bround(x, 20), bround(x, -1), bround(x, -3), ceil(x, 0), ceil(x, 1), ceil(x, 2), ceil(x, 20),
  ceil(x, -1), ceil(x, -3), floor(x, 0), floor(x, 1), floor(x, 2), floor(x, 20), floor(x, -1), floor(x, -3)
  FROM VALUES ('0.125'::DECIMAL(38,18)), ('-1e-18'::DECIMAL(38,18)), ('99999999999999999999.999999999999999999'::DECIMAL(38,18)), (NULL) t(x)
SELECT x, round(x), bround(x), ceil(x), ceiling(x), floor(x), round(x, 0), round(x, 1), round(x, 2), round(x, 20), round(x, -1), round(x, -3),
  bround(x, 0), bround(x, 1), bround(x, 2), bround(x, 20), bround(x, -1), bround(x, -3), ceil(x, 0), ceil(x, 1), ceil(x, 2), ceil(x, 20),
  ceil(x, -1), ceil(x, -3), floor(x, 0), floor(x, 1), floor(x, 2), floor(x, 20), floor(x, -1), floor(x, -3)
  FROM VALUES ('15'::DECIMAL(10,0)), ('-25'::DECIMAL(10,0)), (NULL) t(x)
SELECT x, round(x), bround(x), ceil(x), ceiling(x), floor(x), round(x, 1), round(x, -1), round(x, -2), round(x, -19), bround(x, 1),
  bround(x, -1), bround(x, -2), bround(x, -19), ceil(x, 1), ceil(x, -1), ceil(x, -2), ceil(x, -19), floor(x, 1), floor(x, -1), floor(x, -2),
  floor(x, -19)
  FROM VALUES (0), (15), (25), (-25), (-149), (NULL) t(x)
SELECT round(x, NULL), round(NULL), ceil(NULL), round(x), floor(x)
  FROM VALUES ('1.5') t(x)
SELECT round(1.5, x)
  FROM VALUES (1) t(x)
SET spark.sql.ansi.enabled = both
SELECT round(x, -1)
  FROM VALUES (127Y) t(x)
SELECT round(x, -1), bround(x, -19)
  FROM VALUES (9223372036854775807L) t(x)
SELECT round(x, -1)
  FROM VALUES (99999999999999999999999999999999999999BD) t(x)

-- Errors, chance and the session
SET spark.sql.ansi.enabled = true
SELECT if(x > 0, DATE '2024-01-01', raise_error('bad ' || x)), assert_true(x > 0), assert_true(x > 0, 'bad')
  FROM VALUES (1) t(x)
SELECT raise_error(x)
  FROM VALUES ('bad') t(x)
SELECT raise_error(x)
  FROM VALUES (string(NULL)) t(x)
SELECT assert_true(x > 0)
  FROM VALUES (1), (NULL) t(x)
SHAPE SELECT rand(), random(), randn(), uuid(), uniform(1, 10), uniform(1.5, 10), uniform(1, 10L), uniform(0, 1D), current_catalog(), current_user(), user()
SELECT current_schema(), current_database(), spark_partition_id(), typeof(array(1.5)), typeof(NULL)
SELECT count(DISTINCT u), min(length(u)), min(r) >= 0 AND max(r) < 1, min(n), max(n), abs(avg(g)) < 0.2 AND abs(stddev(g) - 1) < 0.2
  FROM (SELECT uuid() u, rand() r, uniform(1, 4) n, randn() g FROM range(2000))
REFUSED SELECT rand(42)
REFUSED SELECT version()
