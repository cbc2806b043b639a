"""The way in: who is asking, how fast they may, and which handler answers."""
