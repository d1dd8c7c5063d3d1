package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/logs"
	"nodevet/probes/words"
	"nodevet/probes/words/redact"
)

// Wanted is what a value must be. All that are given must hold.
type Wanted struct {
	Equals     *Text    `json:"equals"`
	Matches    string   `json:"matches"`
	NotMatches string   `json:"notMatches"`
	Min        *float64 `json:"min"`
	Max        *float64 `json:"max"`
}

// FileSpec checks that a file is there, or what it holds, or that it is absent.
type FileSpec struct {
	Path   string `json:"path"`
	Absent bool   `json:"absent"`
	Wanted
}

// SysctlSpec checks a kernel setting.
type SysctlSpec struct {
	Name string `json:"name"`
	Wanted
}

func (f *FileSpec) attach(p *health.Check, h *host.Host) error {
	switch {
	case osOf(f.Path) == "":
		return errors.New("file.path must be an absolute path on the host")
	case f.Absent && f.Wanted != Wanted{}:
		return errors.New("a file that must be absent has no value to check")
	}
	judge, err := f.judge(f.Path)
	p.Reads, p.OS = f.Path, cmp.Or(p.OS, osOf(f.Path))
	p.Run = func(context.Context) health.Result {
		result := f.examine(h, judge)
		result.Facts.Path = f.Path
		return result
	}
	return err
}

func (f *FileSpec) examine(h *host.Host, judge func(string) health.Result) health.Result {
	_, err := h.Stat(f.Path)
	missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	switch {
	case missing && f.Absent:
		return health.Passed("%s does not exist", f.Path)
	case missing:
		return failing("%s does not exist", f.Path)
	case err != nil:
		return health.Unreadable(f.Path, err)
	case f.Absent:
		return failing("%s exists", f.Path)
	case f.Wanted == Wanted{}:
		return health.Passed("%s exists", f.Path)
	}
	text, err := h.ReadText(f.Path)
	if err != nil {
		return health.Unreadable(f.Path, err)
	}
	return judge(text)
}

func (s *SysctlSpec) attach(p *health.Check, h *host.Host) error {
	switch {
	case !regexp.MustCompile(`^[\w-]+([./][\w@:-]+)+$`).MatchString(s.Name):
		return errors.New("sysctl.name must be a name such as vm.max_map_count")
	case s.Wanted == Wanted{}:
		return errors.New("sysctl needs one of equals, matches, notMatches, min and max")
	}
	// As for sysctl(8), the first separator decides, and the other stands for a dot in the name of an interface.
	path := s.Name
	if path[strings.IndexAny(path, "./")] == '.' {
		path = strings.NewReplacer(".", "/", "/", ".").Replace(path)
	}
	judge, err := s.judge(s.Name)
	p.Reads, p.OS = s.Name, health.Linux
	p.Run = func(context.Context) health.Result {
		text, err := h.ReadText("/proc/sys/" + path)
		switch {
		case errors.Is(err, fs.ErrNotExist) && h.Exists("/proc/sys"):
			return failing("this kernel has no %s; its module may not be loaded", s.Name)
		case err != nil:
			return health.Unreadable(s.Name, err)
		}
		return judge(text)
	}
	return err
}

// judge returns the test of a value. Runs of white space count as one space, since the kernel puts tabs between figures.
func (w Wanted) judge(name string) (func(text string) health.Result, error) {
	matches, err := compile("matches", w.Matches)
	notMatches, notErr := compile("notMatches", w.NotMatches)
	if w.Min != nil && w.Max != nil && *w.Min > *w.Max {
		return nil, errors.New("min is above max")
	}
	return func(text string) health.Result {
		text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
		value := strings.Join(strings.Fields(text), " ")
		switch {
		case w.Equals != nil && value != strings.Join(strings.Fields(string(*w.Equals)), " "):
			return failing("%s is %s, and should be %s", name, shown(name, text), shown(name, string(*w.Equals)))
		case matches != nil && !matches.MatchString(text):
			return failing("%s does not match `%s`", name, w.Matches)
		case notMatches != nil && notMatches.MatchString(text):
			return failing("%s matches `%s`", name, w.NotMatches)
		case w.Min != nil || w.Max != nil:
			return w.judgeNumber(name, value)
		case w.Equals != nil:
			return health.Passed("%s is %s", name, shown(name, text))
		}
		return health.Passed("%s holds what it should", name)
	}, errors.Join(err, notErr)
}

func (w Wanted) judgeNumber(name, value string) health.Result {
	spell := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	number, err := strconv.ParseFloat(value, 64)
	switch {
	case err != nil || strings.ContainsAny(value, "nN"): // NaN and Inf parse too.
		return health.Undecided("NotANumber", "%s is %s, which is not a number", name, shown(name, value))
	case w.Min != nil && number < *w.Min:
		return failing("%s is %s, below %s", name, value, spell(*w.Min))
	case w.Max != nil && number > *w.Max:
		return failing("%s is %s, above %s", name, value, spell(*w.Max))
	}
	return health.Passed("%s is %s", name, value)
}

// shown quotes a short value. The message goes on the Node, so a long one, or one in a file named like a secret, is only measured.
func shown(name, value string) string {
	const longest = 64
	labelled := name + "=" + value
	private := osOf(name) != "" && logs.ContainsAny(strings.ToLower(name), "secret", "token", "passw", "credential", ".key")
	if private || len(value) > longest || strings.Contains(value, "\n") || redact.Text(labelled) != labelled {
		return "a text of " + words.Bytes(int64(len(value)))
	}
	return fmt.Sprintf("%q", strings.Join(strings.Fields(value), " "))
}
