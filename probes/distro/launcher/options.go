package launcher

import (
	"slices"
	"strconv"
	"strings"
)

// option is one value of one of a launcher's own options.
type option struct{ name, value, source string }

// options are in the order in which the launcher applies them.
type options []option

// parseArgs picks the named options out of a command line. A switch takes a value only after an equals sign.
func parseArgs(args []string, source string, valued, switches []string) options {
	var found options
	for i := 0; i < len(args); i++ {
		name, value, attached := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		switch known := slices.Contains(valued, name) || slices.Contains(switches, name); {
		case !known || !strings.HasPrefix(args[i], "-"):
		case attached:
			found = append(found, option{name, value, source})
		case slices.Contains(switches, name):
			found = append(found, option{name, "true", source})
		case i+1 < len(args):
			i++
			found = append(found, option{name, args[i], source})
		}
	}
	return found
}

// all returns every value given under any of an option's names.
func (o options) all(names ...string) options {
	return slices.DeleteFunc(slices.Clone(o), func(one option) bool { return !slices.Contains(names, one.name) })
}

// last returns the value that counts, which is empty if there is none.
func (o options) last(names ...string) option {
	if given := o.all(names...); len(given) > 0 {
		return given[len(given)-1]
	}
	return option{}
}

func (o options) on(name string) bool {
	value, _ := strconv.ParseBool(o.last(name).value)
	return value
}

// passOn adds the option to the kubelet's flags under another name, if it is set.
func (o option) passOn(flags []Flag, name string) []Flag {
	if o.value == "" {
		return flags
	}
	return append(flags, Flag{name, o.value, o.source})
}

// splitFlag reads NAME=VALUE, with or without dashes. A bare name is a switch.
func splitFlag(text, source string) Flag {
	name, value, found := strings.Cut(strings.TrimLeft(text, "-"), "=")
	if !found {
		value = "true"
	}
	return Flag{name, value, source}
}
