//go:build !linux

package host

// Addresses is for Linux, where an address can be set until the next boot.
func (*Host) Addresses() []Address { return nil }
