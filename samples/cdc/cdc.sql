CREATE OR REFRESH STREAMING TABLE customer_events
COMMENT "Change events as Debezium writes them: the row before, the row after, and the operation."
AS SELECT * FROM STREAM read_files('events', format => 'json');

-- A delete has only the row before. The position in the database's log orders events better than a clock does.
CREATE TEMPORARY VIEW customer_changes AS
SELECT coalesce(after.id, before.id) AS id, after.plan, after.city, op, source.lsn
FROM STREAM(customer_events);

CREATE OR REFRESH STREAMING TABLE customers;

CREATE FLOW keep_current AS AUTO CDC INTO customers
FROM STREAM(customer_changes) KEYS (id)
APPLY AS DELETE WHEN op = 'd'
SEQUENCE BY lsn
COLUMNS * EXCEPT (op, lsn);

-- A new version for each change of plan. A move only updates the current version.
CREATE OR REFRESH STREAMING TABLE customer_history;

CREATE FLOW keep_history AS AUTO CDC INTO customer_history
FROM STREAM(customer_changes) KEYS (id)
APPLY AS DELETE WHEN op = 'd'
SEQUENCE BY lsn
COLUMNS * EXCEPT (op, lsn)
STORED AS SCD TYPE 2 TRACK HISTORY ON plan;
