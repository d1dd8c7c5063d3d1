package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"
	"golang.org/x/sys/windows/svc/mgr"

	"nodevet/probes/wait"
)

// ManagedFlag tells the agent that the service manager started it, which cannot be told reliably from inside.
const ManagedFlag = "windows-service"

const (
	// settleTime is how long a new agent must last. A bad kubeconfig or a taken port ends it within that.
	settleTime = 2 * time.Second
	pollEvery  = 100 * time.Millisecond
)

// Install registers the service, or gives it a new command line, and waits until the agent is running.
func Install(ctx context.Context, command Command) error {
	manager, err := connect()
	if err != nil {
		return err
	}
	defer manager.Disconnect() //nolint:errcheck // It only closes a handle.
	service, err := register(ctx, manager, command)
	if err != nil {
		return fmt.Errorf("registering the service: %w", err)
	}
	defer service.Close()
	if err := restartOnFailure(service); err != nil {
		return fmt.Errorf("setting the service to restart: %w", err)
	}
	_ = eventlog.Remove(Name) // There is none at first.
	if err := eventlog.InstallAsEventCreate(Name, eventlog.Info|eventlog.Warning|eventlog.Error); err != nil {
		return fmt.Errorf("registering with the event log: %w", err)
	}
	if err := start(ctx, service); err != nil {
		return fmt.Errorf("the %s service is installed but did not start (%w); read %s", Name, err, logPath())
	}
	return nil
}

// Uninstall stops the agent and removes its service. It reports whether there was one. The log files stay.
func Uninstall(ctx context.Context) (removed bool, err error) {
	manager, err := connect()
	if err != nil {
		return false, err
	}
	defer manager.Disconnect() //nolint:errcheck // It only closes a handle.
	service, err := manager.OpenService(Name)
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer service.Close()
	if err := stop(ctx, service); err != nil {
		return false, err
	}
	if err := service.Delete(); err != nil && !errors.Is(err, windows.ERROR_SERVICE_MARKED_FOR_DELETE) {
		return false, fmt.Errorf("removing the service: %w", err)
	}
	_ = eventlog.Remove(Name) // Someone may have done so already.
	return true, nil
}

func connect() (*mgr.Mgr, error) {
	manager, err := mgr.Connect()
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return nil, errors.New("managing the service needs an elevated shell")
	}
	return manager, err
}

// register gives the service no dependencies, so that it runs when the runtime and the kubelet do not.
func register(ctx context.Context, manager *mgr.Mgr, command Command) (*mgr.Service, error) {
	args := append([]string{"agent", "--" + ManagedFlag}, command.Flags...)
	service, err := manager.OpenService(Name)
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) {
		return manager.CreateService(Name, command.Program, mgr.Config{
			StartType: mgr.StartAutomatic, Description: "Checks this Kubernetes node's host, and reports what it finds.",
		}, args...)
	}
	if err != nil {
		return nil, err
	}
	line, err := windows.UTF16PtrFromString(windows.ComposeCommandLine(append([]string{command.Program}, args...)))
	if err == nil {
		err = stop(ctx, service)
	}
	if err == nil {
		const same = windows.SERVICE_NO_CHANGE
		err = windows.ChangeServiceConfig(service.Handle, same, mgr.StartAutomatic, same, line, nil, nil, nil, nil, nil, nil)
	}
	if err != nil {
		return nil, errors.Join(err, service.Close())
	}
	return service, nil
}

// restartOnFailure covers an exit with an error as well as a crash. Windows repeats the last action for ever.
func restartOnFailure(service *mgr.Service) error {
	const forgetAfterSeconds = 3600
	actions := []mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: 5 * time.Second}, {Type: mgr.ServiceRestart, Delay: 30 * time.Second}}
	if err := service.SetRecoveryActions(actions, forgetAfterSeconds); err != nil {
		return err
	}
	if err := service.SetRecoveryActionsOnNonCrashFailures(true); !errors.Is(err, windows.ERROR_INVALID_LEVEL) { // Wine lacks the setting.
		return err
	}
	return nil
}

func start(ctx context.Context, service *mgr.Service) error {
	if err := service.Start(); err != nil && !errors.Is(err, windows.ERROR_SERVICE_ALREADY_RUNNING) {
		return err
	}
	started := time.Now()
	return poll(ctx, service, func(state svc.State) (bool, error) {
		if state == svc.Stopped {
			return true, errors.New("the agent exited")
		}
		return state == svc.Running && time.Since(started) > settleTime, nil
	})
}

func stop(ctx context.Context, service *mgr.Service) error {
	err := poll(ctx, service, func(state svc.State) (bool, error) {
		if state == svc.Running {
			_, _ = service.Control(svc.Stop) // It may have stopped since; the next look tells.
		}
		return state == svc.Stopped, nil
	})
	if err != nil {
		return fmt.Errorf("stopping the service: %w", err)
	}
	return nil
}

func poll(ctx context.Context, service *mgr.Service, finished func(svc.State) (bool, error)) error {
	for {
		status, err := service.Query()
		if err != nil {
			return err
		}
		if done, err := finished(status.State); done {
			return err
		}
		if !wait.Sleep(ctx, pollEvery) {
			return ctx.Err()
		}
	}
}
