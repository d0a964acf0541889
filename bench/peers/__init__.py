"""The crawlers that statewarc is measured against. Each takes a URL, and prints last how much it reached."""
