package describe

import (
	"testing"

	"golang.org/x/sys/windows/registry"

	"nodevet/probes/description"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
)

func TestWindowsIsDescribed(t *testing.T) {
	env, err := node.Open(node.Options{})
	hosttest.Must(t, err)
	defer env.Close()
	reader := NewReader(env)
	before := reader.Read(t.Context())
	for _, key := range []description.Key{description.Kernel, description.Image, description.MemoryMiB, {Section: description.Hardware, Name: "CPU model"}} {
		if before.Value(key) == "" {
			t.Errorf("%s is missing from %v", key, before)
		}
	}
	for _, section := range []description.Section{description.OS, description.Windows, description.Network, description.DNS, description.Trust, description.Time} {
		if unread := before.Find(description.Key{Section: section}); unread != nil {
			t.Errorf("%s: %s", section, unread.Unread)
		}
	}

	key, _, err := registry.CreateKey(registry.LOCAL_MACHINE, tcpKey, registry.SET_VALUE)
	hosttest.Must(t, err)
	defer key.Close()
	hosttest.Must(t, key.SetDWordValue("NodevetTest", 30))
	defer func() { hosttest.Must(t, key.DeleteValue("NodevetTest")) }()
	var changed []string
	after := reader.Read(t.Context())
	description.Pairs(before, after, func(key description.Key, _, _ *description.Setting) {
		if !description.Same(key, before, after) {
			changed = append(changed, key.String()+"="+after.Value(key))
		}
	})
	if len(changed) != 1 || changed[0] != `windows Tcpip\NodevetTest=30` {
		t.Errorf("got %q", changed)
	}
}
