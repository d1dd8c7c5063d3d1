package host

import (
	"io/fs"
	"strings"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/windows/registry"
)

// Environment returns a process's variables. They may hold secrets.
func (*Host) Environment(p *Process) ([]string, error) {
	variables, err := (&process.Process{Pid: int32(p.PID)}).Environ()
	if err == nil && len(variables) == 0 { // That is how gopsutil answers a denial.
		err = fs.ErrPermission
	}
	return inUpperCase(variables), err
}

// ServiceEnvironment returns the variables that a service is given: the machine's, its own and NSSM's. The later wins.
func (*Host) ServiceEnvironment(service string) []string {
	var variables []string
	inKey(controlKey+`Control\Session Manager\Environment`, func(key registry.Key) {
		names, _ := key.ReadValueNames(0)
		for _, name := range names {
			value, _, _ := key.GetStringValue(name)
			variables = append(variables, name+"="+value)
		}
	})
	for _, list := range [][2]string{{service, "Environment"}, {service + `\Parameters`, "AppEnvironmentExtra"}} {
		inKey(controlKey+`Services\`+list[0], func(key registry.Key) {
			own, _, _ := key.GetStringsValue(list[1])
			variables = append(variables, own...)
		})
	}
	return inUpperCase(variables)
}

// inUpperCase gives the names one spelling, since Windows ignores their case.
func inUpperCase(variables []string) []string {
	for i, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		variables[i] = strings.ToUpper(name) + "=" + value
	}
	return variables
}
