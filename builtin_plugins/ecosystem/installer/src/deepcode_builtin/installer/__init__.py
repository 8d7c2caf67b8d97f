"""Installs plugins from folders, GitHub, indexes and marketplaces, and verifies them."""
