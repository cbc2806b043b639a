"""The local stack: servers, cores and agents of one project folder."""
