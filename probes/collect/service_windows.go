package collect

import "slices"

// addService keeps how a service is started, directly or by NSSM, and returns its command line.
func (c *collector) addService(dir, name string) []string {
	setup := c.Host.ServiceSetup(name)
	command := slices.Concat(setup.Command, setup.WrappedArgs)
	if name == "" || len(command) == 0 {
		return nil
	}
	c.keep(dir+"/service.txt", c.secrets.commandLine(command)+"\n"+c.secrets.variables(c.Host.ServiceEnvironment(name)))
	return command
}
