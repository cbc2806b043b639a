"""WooCommerce: orders in by webhook, and tracking back through its REST API."""
