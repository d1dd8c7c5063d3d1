package host

import "errors"

// Listeners is not supported on Windows yet.
func (*Host) Listeners(...int) ([]Listener, error) { return nil, errors.ErrUnsupported }

// DefaultRoutes is not supported on Windows yet.
func (*Host) DefaultRoutes() ([]Route, error) { return nil, errors.ErrUnsupported }
