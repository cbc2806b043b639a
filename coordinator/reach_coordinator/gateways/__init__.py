"""Other people's protocols, MCP and OpenAI's, in front of `Client.call`."""
