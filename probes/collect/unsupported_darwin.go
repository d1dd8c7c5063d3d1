package collect

// macOS is never a node, so this is here only to build.

import (
	"context"
	"errors"
)

func (*collector) addKernelFiles()                    {}
func (*collector) addService(string, string) []string { return nil }
func (*collector) diskPoints() ([]string, error)      { return nil, errors.ErrUnsupported }
func (*collector) listProcesses(context.Context) ([]process, error) {
	return nil, errors.ErrUnsupported
}
func (*collector) memory(context.Context) (string, error) { return "", errors.ErrUnsupported }
func (*collector) routes(context.Context) (string, error) { return "", errors.ErrUnsupported }
func (*collector) sharesNetwork() bool                    { return false }
