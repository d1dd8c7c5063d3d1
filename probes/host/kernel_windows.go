package host

import "errors"

// ClockSynchronised is not supported, since only the time service knows.
func (*Host) ClockSynchronised() (bool, error) { return false, errors.ErrUnsupported }

// InotifyExhausted is false, since Windows has no inotify.
func (*Host) InotifyExhausted() bool { return false }
