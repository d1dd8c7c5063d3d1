package service

import (
	_ "embed"
	"strconv"
	"strings"
)

// packagedUnit is the unit as the packages ship it.
//
//go:embed nodevet.service
var packagedUnit string

const (
	packagedCommand = "ExecStart=/usr/bin/nodevet-agent agent"
	// stamp tells a unit that Install wrote from one that a person did.
	stamp = "# Written by `nodevet service install`. Make changes with `systemctl edit nodevet`.\n"
)

func unitFor(command Command) string {
	// systemd expands variables in arguments, but not in the program's path.
	line := []string{quote(command.Program), "agent"}
	for _, flag := range command.Flags {
		line = append(line, quote(strings.ReplaceAll(flag, "$", "$$")))
	}
	return stamp + strings.Replace(packagedUnit, packagedCommand, "ExecStart="+strings.Join(line, " "), 1)
}

// quote makes text one word of a unit's command line. systemd reads the escapes that Go writes.
func quote(word string) string {
	word = strings.ReplaceAll(word, "%", "%%")
	if quoted := strconv.Quote(word); strings.ContainsAny(word, " ';") || quoted != `"`+word+`"` {
		return quoted
	}
	return word
}
