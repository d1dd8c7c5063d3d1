package node

import (
	"context"
	"encoding/json"
	"fmt"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/logs"
	"nodevet/probes/wait"
)

// LogLocations says where each daemon's log is: an absolute path, unit:NAME, identifier:NAME or eventlog:SOURCE.
// One that is empty is found unaided.
type LogLocations struct {
	Kubelet string `json:"kubelet"`
	Runtime string `json:"runtime"`
	Docker  string `json:"docker"`
}

// Logs is the logs of a host's daemons.
type Logs struct {
	Hub                      *logs.Hub
	Kubelet, Runtime, Docker *logs.Daemon
	// Source is carried by the checks that Recheck runs out of turn.
	Source *health.Source

	changed wait.Wakeup
}

func openLogs(env *Env) (*Logs, error) {
	docker := logs.Identity{Program: "dockerd", Service: "docker"}
	l := &Logs{Hub: logs.NewHub(env.Host), changed: wait.NewWakeup()}
	l.Source = &health.Source{Name: "logs", Follow: l.follow}
	l.Kubelet = &logs.Daemon{
		Key:  "kubelet",
		Find: func(ctx context.Context) *host.Process { return env.Kubelet.Look(ctx).Process },
		Identify: func(context.Context) logs.Identity {
			// A kubelet that runs in a container does not write to the log of the service that starts it.
			if service := env.Profile.Kubelet.Service; service != docker.Service && service != "rancher-wins" {
				return logs.Identity{Program: "kubelet", Service: service, File: env.Profile.Kubelet.Log}
			}
			return logs.Identity{Program: "kubelet"}
		},
	}
	l.Runtime = &logs.Daemon{Key: "runtime", Identify: func(ctx context.Context) logs.Identity {
		identity := logs.Identity{Program: env.Runtime.Program(ctx), Service: env.Runtime.Service(ctx)}
		switch identity.Program {
		case "dockershim":
			return docker
		case "containerd":
			identity.File = env.Profile.Runtime.Log
		}
		return identity
	}}
	l.Docker = &logs.Daemon{Key: "docker", Identify: func(context.Context) logs.Identity { return docker }}
	for i, given := range []string{env.LogLocations.Kubelet, env.LogLocations.Runtime, env.LogLocations.Docker} {
		daemon := l.Hub.Add(l.Daemons()[i])
		var err error
		if daemon.Given, err = logs.ParseLocation(given); err != nil {
			return nil, fmt.Errorf("logs.%s: %w", daemon.Key, err)
		}
	}
	return l, nil
}

// Daemons lists the three logs.
func (l *Logs) Daemons() []*logs.Daemon { return []*logs.Daemon{l.Kubelet, l.Runtime, l.Docker} }

// Recheck stores where the daemons write, and runs the checks that carry Source out of turn.
func (l *Logs) Recheck() { l.changed.Send() }

// follow keeps on the Node which file each daemon writes to, for an agent that starts while the daemon is down.
func (l *Logs) follow(ctx context.Context, checkpoint string, report func(health.Batch)) {
	var files map[string]string
	_ = json.Unmarshal([]byte(checkpoint), &files) // A damaged one remembers nothing.
	for _, daemon := range l.Daemons() {
		if at, err := logs.ParseLocation(files[daemon.Key]); err == nil && at.Kind == logs.File {
			daemon.Remember(at)
		}
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.changed:
			report(health.Batch{Checkpoint: l.checkpoint(), Recheck: true})
		}
	}
}

func (l *Logs) checkpoint() string {
	files := map[string]string{}
	for _, daemon := range l.Daemons() {
		if output := daemon.Output(); output.Kind == logs.File {
			files[daemon.Key] = output.Name
		}
	}
	encoded, _ := json.Marshal(files) // Strings cannot fail.
	return string(encoded)
}
