package custom

// macOS is never a node, so this is here only to build.

import (
	"errors"
	"os/exec"
)

func (*program) command() (*exec.Cmd, error) { return nil, errors.ErrUnsupported }
func startGroup(*exec.Cmd) (func(), error)   { return nil, errors.ErrUnsupported }
func startAdvice(error) string               { return "" }
