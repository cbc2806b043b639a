"""Mail to the customer, over SMTP."""
