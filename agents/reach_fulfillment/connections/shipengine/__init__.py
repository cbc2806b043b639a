"""ShipEngine as the shop's carrier: rates, labels, voids and tracking."""
