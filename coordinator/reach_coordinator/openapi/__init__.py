"""Turns OpenAPI 3.x and Swagger 2.0 documents into HTTP tools. Nothing is ever fetched."""

from reach_coordinator.openapi.importer import Imported, import_document

__all__ = ["Imported", "import_document"]
