"""The real sites and applications. Each module's `served` installs one, and serves it on a loopback port."""
