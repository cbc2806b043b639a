"""OpenAI-compatible endpoints as tools."""

from reach_core.connectors.model.connector import ModelConnector

__all__ = ["ModelConnector"]
