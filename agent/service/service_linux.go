package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	systemd "github.com/coreos/go-systemd/v22/dbus"

	"nodevet/probes/host"
)

const (
	unitName = Name + ".service"
	unitPath = "/etc/systemd/system/" + unitName
)

// Install writes the unit, enables it, and waits until the agent is running.
func Install(ctx context.Context, command Command) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, _, err := connect(ctx)
	if err != nil {
		return err
	}
	if err := os.WriteFile(unitPath, []byte(unitFor(command)), 0o644); err != nil {
		return err
	}
	if _, _, err := conn.EnableUnitFilesContext(ctx, []string{unitName}, false, true); err != nil {
		return fmt.Errorf("enabling %s: %w", unitName, err)
	}
	if err := conn.ReloadContext(ctx); err != nil {
		return fmt.Errorf("reloading systemd: %w", err)
	}
	if err := runJob(ctx, conn.RestartUnitContext); err != nil {
		return fmt.Errorf("%s is installed but did not start (%w); %s", unitName, err, host.LogAdvice(Name))
	}
	return nil
}

// Uninstall stops the agent and removes its unit. It reports whether there was one.
func Uninstall(ctx context.Context) (removed bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, installed, err := connect(ctx)
	if err != nil {
		return false, err
	}
	if !installed {
		if (&host.Host{}).UnitWanted(Name) {
			return false, fmt.Errorf("%s comes from a package: remove that, or run `systemctl disable --now %s`", unitName, Name)
		}
		return false, nil
	}
	if err := runJob(ctx, conn.StopUnitContext); err != nil {
		return false, fmt.Errorf("stopping %s: %w", unitName, err)
	}
	if _, err := conn.DisableUnitFilesContext(ctx, []string{unitName}, false); err != nil {
		return false, fmt.Errorf("disabling %s: %w", unitName, err)
	}
	_ = conn.ResetFailedUnitContext(ctx, unitName) // It fails for a unit that has not.
	if err := os.Remove(unitPath); err != nil {
		return false, err
	}
	return true, conn.ReloadContext(ctx)
}

// connect reaches systemd, and makes sure that any unit already there is one that Install wrote.
func connect(ctx context.Context) (conn *systemd.Conn, installed bool, err error) {
	if conn, err = (&host.Host{}).Systemd(ctx); errors.Is(err, fs.ErrPermission) {
		return nil, false, errors.New("managing the service needs root")
	} else if err != nil {
		return nil, false, err
	}
	existing, err := os.ReadFile(unitPath)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return conn, false, nil
	case err == nil && !strings.HasPrefix(string(existing), stamp):
		return nil, false, fmt.Errorf("%s is masked, or was not written by nodevet; move it aside first", unitPath)
	}
	return conn, true, err
}

func runJob(ctx context.Context, start func(ctx context.Context, name, mode string, done chan<- string) (int, error)) error {
	done := make(chan string, 1)
	if _, err := start(ctx, unitName, "replace", done); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case result := <-done:
		if result != "done" {
			return errors.New("systemd says: " + result)
		}
		return nil
	}
}
