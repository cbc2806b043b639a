"""`reach serve`: the HTTP API, console and gateways. All of it only wraps `Client`."""
