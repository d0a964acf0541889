"""Measurements of statewarc beside its peers. They are no part of the tests."""
