//go:build !linux

package agent

func slackenTimers() {}
