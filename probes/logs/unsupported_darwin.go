package logs

// macOS is never a node, so this is here only to build.

import (
	"errors"

	"nodevet/probes/host"
	"nodevet/probes/logs/eventlog"
)

const serviceKind = Unit

func eventsBackward(_, _ string, _ func(eventlog.Event) bool) error { return errors.ErrUnsupported }
func outputOf(*host.Host, *host.Process) Location                   { return Location{} }
func unitOf(*host.Host, *host.Process) string                       { return "" }
func serviceFiles(*host.Host, string) []string                      { return nil }
func usualFiles(string, string) []string                            { return nil }
