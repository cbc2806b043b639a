"""A sample pipeline that takes orders from free text to shipments, built on the public SDK."""
