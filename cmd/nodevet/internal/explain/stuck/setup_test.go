package stuck_test

import (
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestASandboxOrAMountLeadsToWhatIsAtFault(t *testing.T) {
	daemon := func(pod, name string) string { return ownedBy(pod, "DaemonSet", name) }
	const cni, csi = "volumes: [{name: v, hostPath: {path: /etc/cni/net.d}}]", "volumes: [{name: v, hostPath: {path: /var/lib/kubelet/plugins/disk.example.com}}]"
	noNetwork := creating("", "FailedCreatePodSandBox", "failed to setup network for sandbox: connection refused")
	noDriver := creating("", "FailedMount", "driver name disk.example.com not found in the list of registered CSI drivers")
	limited := func(limit string) string {
		return "containers: [{name: c, resources: {limits: {memory: " + limit + "}}}]"
	}
	check(t, map[string]fixture.Case{
		"network plugin fails":         {noNetwork + daemon(waiting("net-1", cni, "ErrImagePull", "not found"), "net"), plan.Stuck, []string{"default/net-1", "no such name or tag", "DaemonSet net"}},
		"network plugin runs":          {noNetwork + daemon(strings.Replace(running("net-1", "w1", cni), "11:30", "09:00", 1), "net"), plan.Stuck, []string{"logs net-1"}},
		"driver fails":                 {noDriver + daemon(waiting("disk-1", csi, "CrashLoopBackOff", ""), "disk"), plan.Stuck, []string{"default/disk-1", "logs disk-1"}},
		"driver is elsewhere":          {fixture.Wide + noDriver + daemon(running("disk-2", "w2", csi), "disk"), plan.Stuck, []string{"has no pod on that node", "ds/disk"}},
		"addresses":                    {creating("", "FailedCreatePodSandBox", "no IP addresses available in range set"), plan.Stuck, []string{"run out of pod addresses"}},
		"its own limit":                {creating(limited("4Mi"), "FailedCreatePodSandBox", "read init-p: connection reset by peer"), plan.Stuck, []string{"limit is 4Mi", "!nodevet check"}},
		"its own limit, for its token": {creating(limited("512m"), "FailedMount", "ca.crt: no space left on device"), plan.Stuck, []string{"512Mi was probably meant"}},
		"its own sysctl":               {creating("", "FailedCreatePodSandBox", "write /proc/sys/net/x: invalid argument"), plan.Stuck, []string{"sysctl", "!nodevet check"}},
		"the runtime's sysctl":         {creating("", "FailedCreatePodSandBox", "OCI runtime create failed: open sysctl net.ipv4.ip_unprivileged_port_start file: permission denied"), plan.Stuck, []string{"AppArmor", "!one of its sysctls"}},
		"the sandbox's command":        {creating("", "FailedCreatePodSandBox", `OCI runtime create failed: exec: "/pause": stat /pause: no such file or directory`), plan.Stuck, []string{"sandbox image is damaged", "!its command"}},
		"runc is missing":              {waiting("app", "", "RunContainerError", `OCI runtime create failed: unable to retrieve OCI runtime error (open /log.json: no such file or directory): exec: "runc": executable file not found in $PATH`), plan.Stuck, []string{"install runc again", "!its command"}},
		"others start":                 {creating("", "FailedCreatePodSandBox", "something new") + running("b", "w1", ""), plan.Stuck, []string{"has started default/b since", "!nodevet check"}},
		"agent knows":                  {strings.Replace(creating("", "FailedCreatePodSandBox", "deadline exceeded"), "nodeName: w1", "nodeName: sick", 1) + sickNode, plan.Stuck, []string{"containerd does not answer", "restart containerd"}},
		"a mount's options":            {creating("", "FailedMount", "mount -o user=a,password=hunter2 failed"), plan.Stuck, []string{"password=xxxxx failed"}},
	})
}
