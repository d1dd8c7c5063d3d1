package cri

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// The cgroup drivers.
const (
	Cgroupfs = "cgroupfs"
	Systemd  = "systemd"
)

var errDriverUntold = errors.New("it does not say")

// CgroupDriver returns the runtime's cgroup driver. announced marks one that it offers to the kubelet.
func (c *Client) CgroupDriver(ctx context.Context) (driver string, announced bool, err error) {
	const timeout = 4 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := c.Connect(ctx)
	if err != nil {
		return "", false, err
	}
	if config, err := conn.Runtime.RuntimeConfig(ctx, &runtimeapi.RuntimeConfigRequest{}); err == nil && config.GetLinux() != nil {
		return driverName(config.GetLinux().GetCgroupDriver() == runtimeapi.CgroupDriver_SYSTEMD), true, nil
	}
	answer, err := conn.Runtime.Status(ctx, &runtimeapi.StatusRequest{Verbose: true})
	if err != nil {
		return "", false, err
	}
	driver, err = containerdDriver(answer.GetInfo()["config"])
	return driver, false, err
}

// containerdDriver reads the config that containerd 1.x is running with, which beats its file.
func containerdDriver(text string) (string, error) {
	var config struct {
		SystemdCgroup bool `json:"systemdCgroup"`
		Containerd    struct {
			Default  string `json:"defaultRuntimeName"`
			Runtimes map[string]struct {
				Type    string `json:"runtimeType"`
				Options struct {
					SystemdCgroup bool `json:"SystemdCgroup"`
				} `json:"options"`
			} `json:"runtimes"`
		} `json:"containerd"`
	}
	err := json.Unmarshal([]byte(text), &config)
	runtime := config.Containerd.Runtimes[config.Containerd.Default]
	if err != nil || !strings.Contains(runtime.Type, "runc") && !strings.Contains(runtime.Type, "linux") {
		return "", errDriverUntold
	}
	return driverName(config.SystemdCgroup || runtime.Options.SystemdCgroup), nil
}

func driverName(systemd bool) string {
	if systemd {
		return Systemd
	}
	return Cgroupfs
}

// Program returns the name of the runtime's process.
func (c *Client) Program(ctx context.Context) string { return ProgramOf(c.Socket(ctx)) }
