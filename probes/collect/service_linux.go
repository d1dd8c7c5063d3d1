package collect

import (
	"fmt"
	"strings"

	"nodevet/probes/host"
	"nodevet/probes/host/systemd"
)

// addService keeps a unit's files, and returns its command line.
func (c *collector) addService(dir, name string) []string {
	if name == "" {
		return nil
	}
	service := systemd.Load(c.Host, name)
	for _, file := range service.Files[:min(len(service.Files), maxConfigs)] {
		c.addFile(dir, file, true, c.maskUnit)
	}
	files := service.EnvironmentFiles()
	for _, file := range files[:min(len(files), maxConfigs)] {
		c.addFile(dir, file, false, func(text string) string { return c.secrets.variables(systemd.ParseEnvironmentFile(text)) })
	}
	command, _ := service.Command() // addFile has reported any file that cannot be read.
	return command
}

// maskUnit leaves out the scripts that run around a service, and treats its variables as those of a file.
func (c *collector) maskUnit(text string) string {
	var out strings.Builder
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		switch key = strings.TrimSpace(key); {
		case key == "Environment" && value != "":
			for pair := range strings.Lines(c.secrets.variables(host.Words(value))) {
				fmt.Fprintf(&out, "Environment=%q\n", strings.TrimSpace(pair))
			}
		case strings.HasPrefix(key, "Exec") && key != "ExecStart" && value != "":
			program, _, _ := strings.Cut(strings.TrimSpace(value), " ")
			fmt.Fprintf(&out, "%s=%s ...\n", key, program)
		default:
			out.WriteString(c.secrets.config(line))
		}
	}
	return redactLines(out.String())
}
