"""Orders from an IMAP folder, and mail to the customer over SMTP."""
