package windows

import (
	"cmp"
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/sys/windows/registry"
)

const (
	versionKey   = `SOFTWARE\Microsoft\Windows NT\CurrentVersion`
	servicingKey = `SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing`
	updateKey    = `SOFTWARE\Microsoft\Windows\CurrentVersion\WindowsUpdate\Auto Update`
	nameKey      = `SYSTEM\CurrentControlSet\Control\ComputerName`
)

// readValue reads one value with a getter such as registry.Key.GetStringValue.
func readValue[T any](path, name string, get func(registry.Key, string) (T, uint32, error)) (value T, err error) {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	if err == nil {
		value, _, err = get(key, name)
		_ = key.Close()
	}
	if err != nil {
		err = &fs.PathError{Op: "read", Path: `HKLM\` + path + `\` + name, Err: err}
	}
	return value, err
}

func readText(path, name string) (string, error) {
	return readValue(path, name, registry.Key.GetStringValue)
}

func (system) Release() (release, error) {
	product, productErr := readText(versionKey, "ProductName")
	buildText, buildErr := readText(versionKey, "CurrentBuildNumber")
	build, numberErr := strconv.Atoi(buildText)
	// Releases before 2016 lack these two.
	patch, _ := readValue(versionKey, "UBR", registry.Key.GetIntegerValue)
	installation, _ := readText(versionKey, "InstallationType")
	return release{Product: product, Build: build, Patch: int(patch), Installation: installation}, cmp.Or(productErr, buildErr, numberErr)
}

func (system) ContainersFeature() (bool, error) {
	selection, err := readValue(servicingKey+`\Notifications\OptionalFeatures\Containers`, "Selection", registry.Key.GetIntegerValue)
	return selection == 1, err
}

// PendingRestart leaves out PendingFileRenameOperations, which any installer or virus scanner sets.
func (system) PendingRestart() ([]string, error) {
	var causes []string
	for _, mark := range []struct{ key, cause string }{
		{servicingKey + `\RebootPending`, "a feature or package"},
		{updateKey + `\RebootRequired`, "Windows Update"},
	} {
		key, err := registry.OpenKey(registry.LOCAL_MACHINE, mark.key, registry.QUERY_VALUE)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		_ = key.Close()
		causes = append(causes, mark.cause)
	}
	active, activeErr := readText(nameKey+`\ActiveComputerName`, "ComputerName")
	next, nextErr := readText(nameKey+`\ComputerName`, "ComputerName")
	if cmp.Or(activeErr, nextErr) == nil && !strings.EqualFold(active, next) {
		causes = append(causes, newName+next)
	}
	return causes, nil
}

func (system) TimeSource() string {
	source, _ := readText(`SYSTEM\CurrentControlSet\Services\W32Time\Parameters`, "Type")
	return source
}
