package hosttest

import (
	"os"
	"syscall"
)

// Deny closes the fixture to this process, until the function that it returns is called. Root is never refused, so it
// becomes another user meanwhile, and the test must not run in parallel.
func (f *Fixture) Deny() (allow func()) {
	f.tb.Helper()
	const nobody = 65534
	user := os.Geteuid()
	Must(f.tb, os.Chmod(f.Root, 0))
	if user == 0 {
		Must(f.tb, syscall.Seteuid(nobody))
	}
	return func() {
		Must(f.tb, syscall.Seteuid(user))
		Must(f.tb, os.Chmod(f.Root, 0o700))
	}
}
