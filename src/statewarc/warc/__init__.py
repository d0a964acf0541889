"""WARC records, in and out."""
