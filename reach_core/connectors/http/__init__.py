"""HTTP endpoints as tools."""

from reach_core.connectors.http.connector import HttpConnector

__all__ = ["HttpConnector"]
