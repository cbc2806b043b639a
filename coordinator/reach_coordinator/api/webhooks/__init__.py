"""Signed POSTs and CloudEvents, turned into tasks and events."""

from reach_coordinator.api.webhooks.routes import LiveWebhooks
from reach_coordinator.api.webhooks.routes import router as webhook_router

__all__ = ["LiveWebhooks", "webhook_router"]
