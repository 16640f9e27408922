name: only orders with a quantity are counted
given:
  data/orders:
    - {order_id: 1, product: tea, quantity: 2}
    - {order_id: 2, product: tea, quantity: 3}
    - {order_id: 3, product: cocoa, quantity: -1}
expect:
  best_sellers:
    - {product: tea, units: 5}
violations:
  orders: {has_quantity: 1}
