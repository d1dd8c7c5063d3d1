package network

// macOS is never a node, so this is here only to build.

func holds(address) bool { return false }
