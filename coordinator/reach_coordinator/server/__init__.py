"""`reach serve`: the HTTP API, console and gateways behind one gate. All only wrap `Client`."""
