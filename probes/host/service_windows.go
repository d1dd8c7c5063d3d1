package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

// serviceManager takes callers in turn. Under Wine, calls made side by side lose their handles.
var serviceManager sync.Mutex

// Services asks the service manager about services. It asks only for the right to look, which every user has.
func (*Host) Services(_ context.Context, names ...string) ([]Service, error) {
	serviceManager.Lock()
	defer serviceManager.Unlock()
	manager, err := windows.OpenSCManager(nil, nil, windows.SC_MANAGER_CONNECT)
	if err != nil {
		return nil, fmt.Errorf("asking the service manager: %w", err)
	}
	defer windows.CloseServiceHandle(manager) //nolint:errcheck // Nothing was written.
	services := make([]Service, len(names))
	for i, name := range names {
		if services[i], err = readService(manager, name); err != nil {
			return nil, fmt.Errorf("asking the service manager about %s: %w", name, err)
		}
	}
	return services, nil
}

func readService(manager windows.Handle, name string) (Service, error) {
	wideName, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return Service{}, err
	}
	handle, err := windows.OpenService(manager, wideName, windows.SERVICE_QUERY_STATUS|windows.SERVICE_QUERY_CONFIG)
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) {
		return Service{Name: name, State: ServiceMissing}, nil
	}
	if err != nil {
		return Service{}, err
	}
	service := mgr.Service{Name: name, Handle: handle}
	defer service.Close()
	status, err := service.Query()
	if err != nil {
		return Service{}, err
	}
	start, err := startType(handle)
	var needs []string
	inKey(controlKey+`Services\`+name, func(key registry.Key) { needs, _, _ = key.GetStringsValue("DependOnService") })
	return Service{
		Name: name, State: serviceState(status), PID: int(status.ProcessId), ExitStatus: exitStatus(status),
		Enabled: start <= windows.SERVICE_AUTO_START, Disabled: start == windows.SERVICE_DISABLED, Needs: needs,
	}, err
}

// startType makes one call where mgr.Service.Config makes four, of which Wine lacks some.
func startType(service windows.Handle) (uint32, error) {
	const largestConfig = 8 << 10
	var size uint32
	config := (*windows.QUERY_SERVICE_CONFIG)(unsafe.Pointer(&make([]uint64, largestConfig/8)[0]))
	err := windows.QueryServiceConfig(service, config, largestConfig, &size)
	return config.StartType, err
}

func serviceState(status svc.Status) ServiceState {
	switch status.State {
	case svc.Running:
		return ServiceRunning
	case svc.StartPending, svc.ContinuePending:
		return ServiceStarting
	case svc.Paused, svc.PausePending:
		return ServicePaused
	}
	if exitStatus(status) != 0 {
		return ServiceFailed
	}
	return ServiceStopped
}

func exitStatus(status svc.Status) int {
	switch windows.Errno(status.Win32ExitCode) {
	case windows.ERROR_SERVICE_NEVER_STARTED:
		return 0
	case windows.ERROR_SERVICE_SPECIFIC_ERROR:
		return int(status.ServiceSpecificExitCode)
	default:
		return int(status.Win32ExitCode)
	}
}
