-- Bronze: each file once, as it came.
CREATE OR REFRESH STREAMING TABLE orders_bronze
AS SELECT *, _metadata.file_name AS source_file
FROM STREAM read_files('landing/orders', format => 'csv', schemaHints => 'price DECIMAL(9, 2)');

CREATE OR REFRESH MATERIALIZED VIEW customers (
  CONSTRAINT one_row_each EXPECT UNIQUE (customer_id) ON VIOLATION FAIL UPDATE
)
AS SELECT customer_id, name, region FROM read_files('reference/customers.csv');

-- Silver: sound orders, with the customer's region at the time they arrived.
CREATE OR REFRESH STREAMING TABLE orders_silver (
  CONSTRAINT has_quantity EXPECT (quantity > 0) ON VIOLATION DROP ROW,
  CONSTRAINT known_customer EXPECT (region IS NOT NULL)
)
AS SELECT o.*, c.region, o.quantity * o.price AS amount
FROM STREAM(orders_bronze) o LEFT JOIN customers c USING (customer_id);

-- Gold: what the business asks for.
CREATE OR REFRESH MATERIALIZED VIEW daily_revenue
AS SELECT CAST(ordered_at AS DATE) AS day, region, sum(amount) AS revenue, count(*) AS orders
FROM orders_silver GROUP BY ALL;

CREATE OR REFRESH MATERIALIZED VIEW best_sellers
AS SELECT product, sum(quantity) AS units FROM orders_silver GROUP BY product ORDER BY units DESC, product LIMIT 3;
