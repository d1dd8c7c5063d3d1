package kubelet

import (
	"cmp"
	"context"
	"errors"
)

// Inputs is where the kubelet takes its settings from. The flags beat the files, and of each the later wins.
type Inputs struct {
	Files []string
	Flags []Flags
}

// Flags are those from one file or, with no Source, from the command line.
type Flags struct {
	Source string
	Args   []string
}

// Inputs returns the flags of the kubelet that runs, or else of the next one, and the files that they name.
func (f *Finder) Inputs(ctx context.Context) (Inputs, error) {
	r, seen := f.resolver, f.Look(ctx)
	r.process, r.last, r.version = seen.Process, seen.owner, *f.version.Load()
	start, err := r.starter().startup(r.host, r.profile)
	if err = cmp.Or(seen.ProcessErr, err); err != nil {
		return Inputs{}, err
	}
	if r.process == nil && len(start.flags) == 0 {
		return Inputs{}, errors.New("the kubelet is not running, and no service gives its flags")
	}
	var inputs Inputs
	for _, list := range start.flags {
		inputs.Flags = append(inputs.Flags, Flags{list.source, list.args})
	}
	named := r.namedFiles(start)
	if named.configFile != "" {
		inputs.Files = []string{r.locate(named.configFile)}
	}
	if named.configDir != "" {
		var dropIns []string
		dropIns, err = r.dropIns(r.locate(named.configDir))
		inputs.Files = append(inputs.Files, dropIns...)
	}
	return inputs, err
}
