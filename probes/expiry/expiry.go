// Package expiry is the one rule for a certificate's dates.
package expiry

import (
	"crypto/x509"
	"time"

	"nodevet/probes/health"
)

// What can be wrong with them.
const (
	Expired     health.Reason = "CertificateExpired"
	NotYetValid health.Reason = "CertificateNotYetValid"
	Expiring    health.Reason = "CertificateExpiring"
)

// LongestNotice is how early the end of a long-lived certificate is warned of.
const LongestNotice = 30 * 24 * time.Hour

// Of is empty for a certificate that is in date. A program that renews one does so before the last tenth of its life,
// so that is the notice. One that is renewed by hand may need a longer one, which is leastNotice.
func Of(certificate *x509.Certificate, now time.Time, leastNotice time.Duration) health.Reason {
	switch left, life := certificate.NotAfter.Sub(now), certificate.NotAfter.Sub(certificate.NotBefore); {
	case left <= 0:
		return Expired
	case now.Before(certificate.NotBefore):
		return NotYetValid
	case left < max(leastNotice, min(life/10, LongestNotice)):
		return Expiring
	default:
		return ""
	}
}
