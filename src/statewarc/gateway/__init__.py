"""The one door to the network: it guards, paces, fetches, revalidates and records."""

from statewarc.gateway.door import Gateway

__all__ = ["Gateway"]
