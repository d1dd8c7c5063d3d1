//go:build e2e && linux

package faults

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// credentialsRotate replaces an agent's credentials and makes the old ones useless, and only then brings on a fault.
func credentialsRotate(t *testing.T, s *fixture) {
	s.Kubectl(t, "create", "serviceaccount", "token")
	s.Permit(t, "token", "--serviceaccount=default:token")
	issueToken := func(secret string) (file, token string) {
		s.Kubectl(t, "create", "secret", "generic", secret)
		token = strings.TrimSpace(s.Kubectl(t, "create", "token", "token", "--bound-object-kind=Secret", "--bound-object-name="+secret))
		return rig.Share(t, s.node, "token", token), token
	}
	issueCertificate := func(user string) string {
		s.Permit(t, user, "--user="+user)
		return s.KubeconfigFor(rig.APIServer, s.Identity(t, "/CN="+user).User())
	}
	tokenFile, oldToken := issueToken("old")
	fixtures := []*fixture{
		s.startAs(t, rig.Settings{NodeName: "token", Kubeconfig: s.KubeconfigFor(rig.APIServer, "{tokenFile: "+tokenFile+"}")}),
		s.startAs(t, rig.Settings{NodeName: "certificate", Kubeconfig: issueCertificate("old")}),
	}
	for _, each := range fixtures {
		each.history.AwaitHealthy(t)
	}
	start := time.Now()

	issueToken("new")
	rig.Share(t, s.node, "certificate.kubeconfig", issueCertificate("new"))
	s.Kubectl(t, "delete", "secret/old", "clusterrolebinding/old", "rolebinding/old")
	lab.Eventually(t, rig.Timeout, func() error { // The API server remembers a good token for some seconds.
		review := fmt.Sprintf("{apiVersion: authentication.k8s.io/v1, kind: TokenReview, spec: {token: %s}}", oldToken)
		if s.TryKubectl(t, "---\n"+review, "create", "-f", "-", "-o", "jsonpath={.status.authenticated}").OK(t) == "true" {
			return errors.New("the old token still works")
		}
		time.Sleep(time.Second)
		return nil
	})

	s.node.FillDisk(t)
	for _, each := range fixtures {
		each.history.Await(t, rig.DiskProblem, corev1.ConditionTrue)
		each.requireUnchanged(t, start, rig.MemoryProblem, rig.PIDProblem)
		if strings.Contains(each.agent.Log(t), oldToken) {
			t.Error("the token is in the log")
		}
	}
}
