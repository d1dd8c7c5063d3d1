package stuck_test

import (
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestAContainerEndsForOneOfAFewCauses(t *testing.T) {
	crashing := func(spec, ended string) string {
		return onW1("app", spec, "Running", "restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {"+ended+"}}")
	}
	between := func(since string) string {
		return onW1("app", "", "Running", "ready: true, restartCount: 5, state: {running: {startedAt: '2026-03-09T"+since+":00Z'}}, "+
			"lastState: {terminated: {exitCode: 1, startedAt: '2026-03-09T11:40:00Z', finishedAt: '2026-03-09T11:42:00Z'}}")
	}
	probe := event("Unhealthy", "Liveness probe failed: connection refused")
	check(t, map[string]fixture.Case{
		"status 0":                      {crashing("", "exitCode: 0"), plan.Stuck, []string{"restartPolicy Always", "foreground"}},
		"its limit":                     {crashing("containers: [{name: c, resources: {limits: {memory: 64Mi}}}]", "exitCode: 137, reason: OOMKilled"), plan.Stuck, []string{"limit is 64Mi"}},
		"no limit":                      {crashing("", "exitCode: 137, reason: OOMKilled"), plan.Stuck, []string{"the node itself ran out", "!Raise"}},
		"killed by its probe":           {crashing("containers: [{name: c, livenessProbe: {initialDelaySeconds: 5}}]", "exitCode: 137") + probe, plan.Stuck, []string{"killed by its liveness probe", "35 seconds"}},
		"a probe that is not the cause": {crashing("", "exitCode: 1") + probe, plan.Stuck, []string{"keeps exiting", "!probe"}},
		"no command":                    {crashing("", `exitCode: 128, reason: StartError, message: 'exec: "serve": executable file not found in $PATH'`), plan.Stuck, []string{"command is not in the image"}},
		"wrong CPU":                     {crashing("", "exitCode: 255, message: 'exec /app: exec format error'"), plan.Stuck, []string{"built for another CPU", "linux/arm64"}},
		"its sandbox dies":              {crashing("", "exitCode: 0") + event("SandboxChanged", "Pod sandbox changed"), plan.Stuck, []string{"cgroup drivers", "!foreground"}},
		"between two crashes":           {between("11:59"), plan.Stuck, []string{"keeps exiting", "--previous"}},
		"recovered":                     {between("11:45"), plan.Running, nil},
		"last words":                    {onW1("app", "", "Failed", "state: {terminated: {exitCode: 1, message: 'cannot log in with password=hunter2'}}"), plan.Stuck, []string{"exit status 1 (cannot log in with password=xxxxx)"}},
		"a quoted variable":             {crashing("", `exitCode: 128, reason: StartError, message: 'invalid environment variable "P=hunter2"'`), plan.Stuck, []string{"invalid environment variable", "xxxxx", "as a file"}},
	})
}
