package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// Services asks systemd about units. A service is named without ".service". It needs root.
func (h *Host) Services(ctx context.Context, names ...string) ([]Service, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // This closes both of the library's connections.
	conn, err := h.Systemd(ctx)
	if err != nil {
		return nil, err
	}
	services := make([]Service, len(names))
	for i, name := range names {
		if services[i], err = readUnit(ctx, conn, name); err != nil {
			return nil, fmt.Errorf("asking systemd about %s: %w", name, err)
		}
	}
	return services, nil
}

// Systemd connects to systemd until ctx ends.
func (h *Host) Systemd(ctx context.Context) (*systemd.Conn, error) {
	conn, err := systemd.NewConnection(func() (*dbus.Conn, error) { return h.dialSystemd(ctx) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoServiceManager
	}
	if err != nil {
		return nil, fmt.Errorf("asking systemd: %w", err)
	}
	return conn, nil
}

// dialSystemd uses systemd's private socket, which works when the D-Bus daemon does not.
func (h *Host) dialSystemd(ctx context.Context) (*dbus.Conn, error) {
	socket, err := h.connect(ctx, "/run/systemd/private")
	if err != nil {
		return nil, err
	}
	conn, err := dbus.NewConn(socket, dbus.WithContext(ctx))
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return conn, conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Getuid()))})
}

func readUnit(ctx context.Context, conn *systemd.Conn, name string) (Service, error) {
	unit := name
	if !slices.Contains([]string{".socket", ".target", ".device", ".mount", ".automount", ".swap", ".timer", ".path", ".slice", ".scope"}, path.Ext(name)) {
		unit += ".service"
	}
	properties, err := conn.GetAllPropertiesContext(ctx, unit)
	if err != nil {
		return Service{}, err
	}
	text := func(key string) string { value, _ := properties[key].(string); return value }
	restarts, _ := properties["NRestarts"].(uint32)
	pid, _ := properties["MainPID"].(uint32)
	status, _ := properties["ExecMainStatus"].(int32)
	pulledIn := slices.ContainsFunc([]string{"WantedBy", "RequiredBy", "BoundBy", "UpheldBy"}, func(key string) bool { units, _ := properties[key].([]string); return len(units) > 0 })
	return Service{
		Name:       name,
		State:      unitState(text("LoadState"), text("ActiveState"), text("SubState")),
		Enabled:    text("UnitFileState") == "enabled" || pulledIn && text("UnitFileState") != "enabled-runtime",
		Restarts:   int(restarts),
		ExitStatus: int(status),
		PID:        int(pid),
	}, nil
}

func unitState(load, active, sub string) ServiceState {
	switch {
	case load == "not-found":
		return ServiceMissing
	case strings.HasPrefix(sub, "auto-restart"):
		return ServiceRestarting
	case active == "active", active == "reloading":
		return ServiceRunning
	case active == "activating":
		return ServiceStarting
	case active == "failed":
		return ServiceFailed
	default:
		return ServiceStopped
	}
}

// ServiceEnvironment returns the variables that a service is given. Of two with one name, the later wins.
func (h *Host) ServiceEnvironment(service string) []string { return h.UnitEnvironment(service) }
