"""Shopify: orders in by webhook, and tracking back through its Admin GraphQL API."""
