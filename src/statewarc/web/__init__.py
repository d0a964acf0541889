"""The web pages that show a collection."""
