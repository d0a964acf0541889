"""The one door to the network: it guards, paces, fetches, revalidates and records."""
