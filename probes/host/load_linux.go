package host

import "errors"

// Load exists on Windows only.
func (*Host) Load() (Load, error) { return Load{}, errors.ErrUnsupported }

// ProcessLoads exists on Windows only.
func (*Host) ProcessLoads() ([]ProcessLoad, error) { return nil, errors.ErrUnsupported }
