// Package service runs the agent under the host's service manager.
// Each operating system has an Install, which also replaces and restarts, and an Uninstall, which may be repeated.
package service

// Name is the name of the service.
const Name = "nodevet"

// Command is how the service manager starts the agent.
type Command struct {
	// Program is an absolute path.
	Program string
	// Flags follow the word agent.
	Flags []string
}
