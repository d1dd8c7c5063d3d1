package expiry

import (
	"crypto/x509"
	"testing"
	"time"

	"nodevet/probes/health"
)

func TestTheNoticeFollowsTheCertificatesLife(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Unix(1e9, 0)
	for _, c := range []struct {
		from, to, leastNotice time.Duration
		want                  health.Reason
	}{
		{-day, 0, 0, Expired},
		{time.Second, day, 0, NotYetValid},
		{-9 * day, day, 0, ""},
		{-10 * day, day, 0, Expiring},
		{-9 * day, day, 7 * day, Expiring},
		{-3650 * day, 31 * day, 0, ""},
		{-3650 * day, 29 * day, 0, Expiring},
	} {
		if got := Of(&x509.Certificate{NotBefore: now.Add(c.from), NotAfter: now.Add(c.to)}, now, c.leastNotice); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
