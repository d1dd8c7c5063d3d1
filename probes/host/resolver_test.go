package host_test

import (
	"fmt"
	"testing"

	"nodevet/probes/host/hosttest"
)

func TestOnlyAnAddressIsANameServer(t *testing.T) {
	f := hosttest.New(t, hosttest.Files{"/resolv.conf": "# nameserver 10.0.0.1\nnameserver dns.example\nnameserver 10.0.0.2 # ours\nnameserver ::1\n"})
	if got, err := f.NameServers("/resolv.conf"); fmt.Sprint(got) != "[10.0.0.2 ::1]" || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}
