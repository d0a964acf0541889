"""The state graph and the search through it. It hands out steps and is told their outcomes; it does no I/O."""
