"""Frozen values, settings and the protocols that the other packages meet at."""
