SHAPE SELECT current_timestamp(), now(), current_date(), curdate(), localtimestamp()
SELECT current_timezone(), now() = current_timestamp(), current_date() = CAST(now() AS DATE)
SET spark.sql.session.timeZone = Pacific/Kiritimati
SET spark.sql.ansi.enabled = both
SELECT current_timezone(), localtimestamp() = CAST(now() AS TIMESTAMP_NTZ)
SELECT now(1)
