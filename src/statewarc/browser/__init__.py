"""Chromium over CDP: the launcher, the tab and the script injected into each page."""
