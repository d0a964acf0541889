"""Pure decisions: URLs, scope, robots, links, traps, harm and reuse. Nothing here does I/O."""
