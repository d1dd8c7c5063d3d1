package stuck_test

import (
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestAPullFailsForOneOfAFewCauses(t *testing.T) {
	const image = "containers: [{name: c, image: 'r.io/x:1'}]"
	pull := func(message string) string { return waiting("app", image, "ErrImagePull", message) }
	check(t, map[string]fixture.Case{
		"tag":                          {pull("r.io/x:1: not found"), plan.Stuck, []string{"r.io has no such name or tag"}},
		"deleted tag":                  {pull("r.io/x:1: not found") + running("b", "w2", image), plan.Stuck, []string{"w2 runs that image", "!runtime"}},
		"from its Event":               {waiting("app", image, "ImagePullBackOff", "Back-off") + event("Failed", `Failed to pull image "r.io/x:1": 401 Unauthorized`), plan.Stuck, []string{"refuses access", "imagePullSecrets"}},
		"rate limit":                   {pull("429 Too Many Requests - toomanyrequests: denied"), plan.Stuck, []string{"rate-limited"}},
		"no token for want of a route": {pull("failed to authorize: failed to fetch token: dial tcp: i/o timeout"), plan.Stuck, []string{"cannot reach r.io", "!imagePullSecrets"}},
		"only here":                    {pull("dial tcp: lookup r.io: no such host") + running("b", "w2", image), plan.Stuck, []string{"on w2, so this node is the likely cause"}},
		"certificate":                  {pull("x509: certificate signed by unknown authority"), plan.Stuck, []string{"does not trust r.io"}},
		"platform":                     {pull("no match for platform in manifest: not found"), plan.Stuck, []string{"linux/arm64"}},
		"a signed URL":                 {pull("GET https://blob/x?X-Amz-Signature=abc1 failed"), plan.Stuck, []string{"Signature=xxxxx failed"}},
	})
}
