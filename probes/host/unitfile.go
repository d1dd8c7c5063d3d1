package host

import "nodevet/probes/host/systemd"

// UnitWanted reports whether systemd starts a service at boot, going by the files of the usual targets. It needs neither systemd nor root.
func (h *Host) UnitWanted(service string) bool { return systemd.Wanted(h, service) }

// UnitSettings returns the values of one key in a service's unit file and drop-ins, in the order that systemd reads them.
func (h *Host) UnitSettings(service, key string) []string {
	return systemd.Load(h, service).Settings(key)
}

// UnitEnvironment returns the variables that systemd's files give a service. Of two with one name, the later wins.
func (h *Host) UnitEnvironment(service string) []string {
	variables, _ := systemd.Load(h, service).Environment()
	return variables
}
