package kubelet

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// Version is a kubelet's version. The zero value is unknown, and counts as a current one.
type Version struct{ Minor, Patch uint }

// ParseVersion reads a version such as v1.34.3, 1.29 or v1.30.2+k3s1. Empty text is the unknown version.
func ParseVersion(text string) (Version, error) {
	if text == "" {
		return Version{}, nil
	}
	parsed, err := version.ParseGeneric(text)
	if err != nil || parsed.Major() != 1 || parsed.Minor() == 0 {
		return Version{}, fmt.Errorf("%q is not a kubelet version such as 1.34.3", text)
	}
	return Version{Minor: parsed.Minor(), Patch: parsed.Patch()}, nil
}

// Known reports whether the version was given or read from the Node.
func (v Version) Known() bool { return v.Minor > 0 }

// AtLeast reports whether the kubelet is 1.minor or later.
func (v Version) AtLeast(minor uint) bool { return !v.Known() || v.Minor >= minor }

// MayTrail reports whether a kubelet or a kube-proxy of this version is supported beside a component of the same or a later one.
func (v Version) MayTrail(later Version) bool {
	return v.Minor <= later.Minor && later.Minor <= v.Minor+v.MostSkew()
}

// MostSkew is how many minor versions that other component may be ahead.
func (v Version) MostSkew() uint {
	if v.AtLeast(25) {
		return 3
	}
	return 2
}

func (v Version) String() string { return fmt.Sprintf("1.%d.%d", v.Minor, v.Patch) }
