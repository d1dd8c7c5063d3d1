// Package signature is the one table of the errors that nodevet knows in the daemons' logs. To add one, add a row with
// an example to the file of its subject: the tests try every row on its example.
package signature

import (
	"os"
	"regexp"
	"slices"
	"sync"
)

// Step is what a daemon was doing when it gave an error. Steps are combined with |.
type Step uint16

// The steps.
const (
	// Running is a daemon's life as a whole, and its errors are last words.
	Running Step = 1 << iota
	// Reporting is the kubelet's calls to the API server.
	Reporting
	// Sandbox is all of making a pod's sandbox but the next two.
	Sandbox
	// Network is the call to the network plugin.
	Network
	// SandboxProcess and ContainerProcess are the calls to the OCI runtime, such as runc.
	SandboxProcess
	Container
	ContainerProcess
	Pull
	// TokenMount is the mounting of a volume that the kubelet itself keeps in memory, as it does every pod's token.
	TokenMount
	Mount
	Unmount
	Stop
)

// Blame is whose fault a pod's error is.
type Blame int

// The parties. An error that is not in the table may be Either's.
const (
	Either Blame = iota
	// Node is only for a step or a path that no pod's spec chooses. A pod can put any words in an error, so the pattern
	// must be anchored, and fit only what comes before any such words.
	Node
	Workload
	// Nobody is an attempt that was called off.
	Nobody
)

// Fault names a kind of error that a check treats apart from the others. Most rows have none.
type Fault string

// The faults. Those of something missing, but for the image, have its name as their first group.
const (
	SandboxImageMissing   Fault = "SandboxImageMissing"
	ImageNotUnpacked      Fault = "ImageNotUnpacked"
	RuntimeProgramMissing Fault = "RuntimeProgramMissing"
	HostProgramMissing    Fault = "HostProgramMissing"
	FileMissing           Fault = "FileMissing"
	DriverMissing         Fault = "DriverMissing"
	AddressesUsedUp       Fault = "AddressesUsedUp"
	CgroupDriversDiffer   Fault = "CgroupDriversDiffer"
	TimedOut              Fault = "TimedOut"
	RegistryUnreachable   Fault = "RegistryUnreachable"
	ProxyBlocks           Fault = "ProxyBlocks"
	NoRoute               Fault = "NoRoute"
	HostBlocks            Fault = "HostBlocks"
	LocalServerDown       Fault = "LocalServerDown"
	NotAccepted           Fault = "NotAccepted"
)

// Signature is one row of the table.
type Signature struct {
	In Step
	// Pattern is a regular expression. It is given an error from which the wrappers have been cut.
	Pattern string
	// Example is an error that must find this row, from the first of the row's steps.
	Example string
	Blame   Blame
	Fault   Fault
	// Cause is the error in plain words, or empty where the error says it as well. In it and in Remedy, $1 and $2 are the
	// pattern's groups. In last words, $restart is the command that restarts the daemon, and $where is the file that sets the flag $1.
	Cause, Remedy string
}

// Match is what the table says of an error. One that no row fits has only its Step and Rest.
type Match struct {
	Signature
	// Step is the innermost step that the error names, and Rest is what that step said.
	Step Step
	Rest string
	// Groups are the pattern's, from $1.
	Groups []string
}

// Known reports whether a row fits.
func (m Match) Known() bool { return m.Pattern != "" }

// Expand fills in the match's Cause or Remedy. variable gives the values besides the groups, and may be nil if there are none.
func (m Match) Expand(text string, variable func(name string) string) string {
	return os.Expand(text, func(name string) string {
		if group := int(name[0] - '1'); group < len(m.Groups) {
			return m.Groups[group]
		}
		return variable(name)
	})
}

// table is tried in order.
var table = slices.Concat(lastWords, reporting, calledOff, nodeSteps, workloadMistakes, unattributed)

// compiled holds each pattern from when it is first tried, which on a healthy node is never.
var compiled sync.Map

func compile(pattern string) *regexp.Regexp {
	found, ok := compiled.Load(pattern)
	if !ok {
		found = regexp.MustCompile(pattern)
		compiled.Store(pattern, found)
	}
	return found.(*regexp.Regexp)
}

// Find looks up the error that a step gave.
func Find(step Step, text string) Match {
	var m Match
	m.Step, m.Rest = unwrap(step, text)
	for _, row := range table {
		if row.In&m.Step == 0 {
			continue
		}
		if groups := compile(row.Pattern).FindStringSubmatch(m.Rest); groups != nil {
			m.Signature, m.Groups = row, groups[1:]
			break
		}
	}
	return m
}
