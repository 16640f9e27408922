-- Differences that random expressions have found.
SELECT asinh(x) FROM VALUES (1e308), (-1e200), (1e154), (double('-Infinity')), (double('NaN')) t(x)
SELECT string(float(n)), string(double(n)) FROM VALUES (1583694000L), (10000000L), (33554436L), (-2147483648L), (99999999999L), (123456789012345678L), (9000000000000001024L), (72057594037927936L), (9223372036854775807L) t(n)
SELECT mask(true)
SELECT get_json_object('{}', 16)
SELECT parse_json(1.5)
SELECT acosh(x) FROM VALUES (1e308), (-2147483648), (1), (0.5), (double('NaN')) t(x)
SELECT n > 1.1, n >= 1.1, n < -1.5, n <= 1.9, 1.5 > n, 1.5 >= n, 1.5 < n, 1.5 <= n, n = 1.5 FROM VALUES (1), (2) t(n)
