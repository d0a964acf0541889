"""Reading a catalog: its crawls, graphs, requests and totals."""
