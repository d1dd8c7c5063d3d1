package host

import (
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const controlKey = `SYSTEM\CurrentControlSet\`

// ServiceSetup is how the registry says that a service is started. What it does not say is empty.
type ServiceSetup struct {
	// Command is the service's own command line, which is NSSM's for one that NSSM wraps.
	Command []string
	// WrappedArgs are those that NSSM gives its program, and ErrorLog is the file that it sends the program's errors to.
	WrappedArgs []string
	ErrorLog    string
}

// ServiceSetup reads a service's key. The command lines may hold secrets.
func (*Host) ServiceSetup(service string) ServiceSetup {
	key := controlKey + `Services\` + service
	// Splitting fails only on a NUL.
	command, _ := windows.DecomposeCommandLine(registryText(key, "ImagePath"))
	wrapped, _ := windows.DecomposeCommandLine(registryText(key+`\Parameters`, "AppParameters"))
	return ServiceSetup{Command: command, WrappedArgs: wrapped, ErrorLog: registryText(key+`\Parameters`, "AppStderr")}
}

// registryText expands variables such as %ProgramFiles%, as the service manager does.
func registryText(path, name string) (text string) {
	inKey(path, func(key registry.Key) {
		text, _, _ = key.GetStringValue(name)
		text, _ = registry.ExpandString(text)
	})
	return text
}

// inKey does nothing for a key that cannot be opened.
func inKey(path string, read func(registry.Key)) {
	if key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE); err == nil {
		defer key.Close()
		read(key)
	}
}
