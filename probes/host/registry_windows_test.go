package host_test

import (
	"errors"
	"reflect"
	"testing"

	"golang.org/x/sys/windows/registry"

	"nodevet/probes/host"
)

func TestWindowsServiceSetupIsSplitAndExpanded(t *testing.T) {
	const path = `SYSTEM\CurrentControlSet\Services\nodevet-test-setup`
	t.Setenv("NODEVET_DIR", `C:\a b`)
	set := func(path string, values map[string]string) {
		key, _, err := registry.CreateKey(registry.LOCAL_MACHINE, path, registry.SET_VALUE)
		noError(t, err)
		t.Cleanup(func() { noError(t, errors.Join(key.Close(), registry.DeleteKey(registry.LOCAL_MACHINE, path))) })
		for name, value := range values {
			noError(t, key.SetExpandStringValue(name, value))
		}
	}
	set(path, map[string]string{"ImagePath": `"%NODEVET_DIR%\nssm.exe"`})
	set(path+`\Parameters`, map[string]string{"AppParameters": "--config k.yaml", "AppStderr": `%NODEVET_DIR%\k.log`})
	want := host.ServiceSetup{Command: []string{`C:\a b\nssm.exe`}, WrappedArgs: []string{"--config", "k.yaml"}, ErrorLog: `C:\a b\k.log`}
	if got := new(host.Host).ServiceSetup("nodevet-test-setup"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if got := new(host.Host).ServiceSetup("nodevet-test-absent"); len(got.Command)+len(got.WrappedArgs)+len(got.ErrorLog) > 0 {
		t.Errorf("a service that is not there has %+v", got)
	}
}
