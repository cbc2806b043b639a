"""Bring the shop's tables in line with its files, all or nothing."""
