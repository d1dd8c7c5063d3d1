//go:build !windows

package describe

func windowsParts() []part { return nil }
