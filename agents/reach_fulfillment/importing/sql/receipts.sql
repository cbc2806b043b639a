SELECT fingerprint, at FROM shop.receipts
