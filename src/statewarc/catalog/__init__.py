"""The database beside the WARCs: schema, migrations, frontier, captures, graphs and queries."""
