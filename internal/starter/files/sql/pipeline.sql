-- A streaming table reads each file once. Add one to data/orders, and run again.
CREATE OR REFRESH STREAMING TABLE orders (
  CONSTRAINT has_quantity EXPECT (quantity > 0) ON VIOLATION DROP ROW
) AS SELECT order_id, product, quantity
FROM STREAM read_files('data/orders', format => 'csv', schemaHints => 'quantity INT');

-- A materialized view always equals its query.
CREATE OR REFRESH MATERIALIZED VIEW best_sellers
AS SELECT product, sum(quantity) AS units
FROM orders
GROUP BY product
ORDER BY units DESC, product
LIMIT ${top};
