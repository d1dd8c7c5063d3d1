package network

// holds cannot tell, since Windows has no cheaper call than the one that lists every adapter.
func holds(address) bool { return false }
