package host

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"nodevet/probes/words"
)

// ErrNoServiceManager means that the host has no service manager that nodevet can ask.
var ErrNoServiceManager = errors.New("the host does not run systemd")

// ServiceState is what the service manager says of a service.
type ServiceState string

// The states, worded to follow "is".
const (
	ServiceMissing    ServiceState = "not installed"
	ServiceRunning    ServiceState = "running"
	ServiceStarting   ServiceState = "starting"
	ServiceRestarting ServiceState = "waiting to restart"
	ServicePaused     ServiceState = "paused"
	ServiceStopped    ServiceState = "stopped"
	ServiceFailed     ServiceState = "failed"
)

// Service is a systemd unit or a Windows service.
type Service struct {
	Name  string
	State ServiceState
	// Enabled marks a service that starts at boot.
	Enabled bool
	// Disabled marks a Windows service that cannot be started, even by hand.
	Disabled bool
	// Needs names the Windows services that it depends on.
	Needs []string
	// Restarts counts the automatic restarts since the service was last started by hand.
	Restarts   int
	ExitStatus int
	PID        int
}

// ServiceIfKnown is for adding detail to a finding: a service that cannot be asked about counts as missing.
func (h *Host) ServiceIfKnown(ctx context.Context, name string) Service {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if services, err := h.BestEffort().Services(ctx, name); err == nil {
		return services[0]
	}
	return Service{Name: name, State: ServiceMissing}
}

// LogAdvice says how to read why a service misbehaves.
func LogAdvice(service string) string {
	if runtime.GOOS == "windows" {
		return fmt.Sprintf("read its log with `Get-EventLog Application -Source %[1]s -Newest 50`, or in the file that `sc.exe qc %[1]s` leads to", service)
	}
	return fmt.Sprintf("read its log with `journalctl -u %s -n 50`", words.Shell(service))
}

// RestartAdvice says how to bring a service back.
func RestartAdvice(service string) string {
	return LogAdvice(service) + ", then run `" + RestartCommand(service) + "`"
}

// RestartCommand restarts a service. Without -Force, PowerShell refuses one that the kubelet depends on.
func RestartCommand(service string) string {
	return ForOS("systemctl restart ", "Restart-Service -Force ") + words.Shell(service)
}

// ForOS picks the advice that suits this operating system.
func ForOS(linux, windows string) string {
	if runtime.GOOS == "windows" {
		return windows
	}
	return linux
}
