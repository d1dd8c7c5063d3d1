package service

import (
	"context"
	"errors"
)

// Install is not supported on Windows yet.
func Install(context.Context, Command) error { return errors.ErrUnsupported }

// Uninstall is not supported on Windows yet.
func Uninstall(context.Context) (removed bool, err error) { return false, errors.ErrUnsupported }
