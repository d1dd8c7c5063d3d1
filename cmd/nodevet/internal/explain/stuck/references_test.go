package stuck_test

import (
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestEverythingThatIsMissingIsNamedAtOnce(t *testing.T) {
	const needs = "volumes: [{name: a, secret: {secretName: tls}}, {name: b, configMap: {name: site}}, {name: c, secret: {secretName: extra, optional: true}}], " +
		"containers: [{name: c, env: [{name: P, valueFrom: {secretKeyRef: {name: db, key: pasword}}}]}]"
	noTLS := creating(needs, "FailedMount", `secret "tls" not found`)
	listed := fixture.Object("ConfigMap", "kube-root-ca.crt", "data: {}") + fixture.Object("Secret", "db", "data: {password: aHVudGVyMg==}")
	check(t, map[string]fixture.Case{
		"by the kubelet":        {noTLS + event("FailedMount", `configmap "site" not found`), plan.Stuck, []string{"the Secret tls", "the ConfigMap site", "also needs the Secret db, which"}},
		"by the objects":        {noTLS + listed, plan.Stuck, []string{"lacks the Secret tls, the ConfigMap site and the key pasword of the Secret db.", "has a key password"}},
		"one object is no list": {noTLS + fixture.Object("ConfigMap", "other", "data: {}"), plan.Stuck, []string{"lacks the Secret tls."}},
		"a key":                 {waiting("app", "", "CreateContainerConfigError", "couldn't find key user in Secret default/db"), plan.Stuck, []string{"the key user of the Secret db is missing"}},
	})
}
