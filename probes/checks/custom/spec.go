// Package custom builds the checks that a user declares, in the config file or in node-problem-detector's files.
package custom

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Spec is one entry of the config's `checks`. It has exactly one of the kinds.
type Spec struct {
	ID          string `json:"id"`
	Description string `json:"description"`
	Remedy      string `json:"remedy"`
	Reason      string `json:"reason"`
	// Condition is one of the user's own. Without it the check feeds HostPreconditionProblem.
	Condition string `json:"condition"`
	// Severity is fail, warn or, for a log, event.
	Severity string `json:"severity"`
	OS       string `json:"os"`
	// Stage is always, beforeJoin or afterJoin.
	Stage    string           `json:"stage"`
	Interval *metav1.Duration `json:"interval"`
	Timeout  *metav1.Duration `json:"timeout"`
	Holds    SpecHolds        `json:"holds"`

	Program *ProgramSpec `json:"program"`
	Log     *LogSpec     `json:"log"`
	File    *FileSpec    `json:"file"`
	Sysctl  *SysctlSpec  `json:"sysctl"`
	Service *ServiceSpec `json:"service"`
	HTTP    *HTTPSpec    `json:"http"`
	TCP     *TCPSpec     `json:"tcp"`
}

// SpecHolds replaces the agent's holds for one check.
type SpecHolds struct {
	Fail    *metav1.Duration `json:"fail"`
	Recover *metav1.Duration `json:"recover"`
}

// Text is a value that YAML may give as a string or as a number.
type Text string

// UnmarshalJSON refuses true and false, since YAML also turns on, off, yes and no into those.
func (t *Text) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) == nil {
		return nil
	}
	var number json.Number
	if json.Unmarshal(data, &number) != nil {
		return fmt.Errorf("%s is not text or a number: put the value in quotes", words.Clip(string(data), 100))
	}
	*t = Text(number)
	return nil
}

const (
	severityFail  = "fail"
	severityWarn  = "warn"
	severityEvent = "event"

	defaultInterval = 32 * time.Second
	defaultTimeout  = 5 * time.Second
	longestName     = 63
)

var stages = map[string]health.Stage{"": health.Always, "always": health.Always, "beforeJoin": health.BeforeJoin, "afterJoin": health.AfterJoin}

func (s *Spec) validate() error {
	kinds := []bool{s.Program != nil, s.Log != nil, s.File != nil, s.Sysctl != nil, s.Service != nil, s.HTTP != nil, s.TCP != nil}
	_, knownStage := stages[s.Stage]
	switch {
	case len(s.ID) > longestName || !regexp.MustCompile(`^[a-z][\w-]*(\.[\w-]+)*$`).MatchString(s.ID):
		return errors.New("its id must be words joined by dots that start with a small letter, such as gpu.driver, and at most 63 characters")
	case s.Reason != "" && (len(s.Reason) > longestName || !regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`).MatchString(s.Reason)):
		return errors.New("its reason must be one word that starts with a capital, such as GPUDriverMissing")
	case len(slices.DeleteFunc(kinds, func(given bool) bool { return !given })) != 1:
		return errors.New("it needs exactly one of program, log, file, sysctl, service, http and tcp")
	case strings.TrimSpace(s.Remedy) == "" && s.Severity != severityEvent:
		return errors.New("it needs a remedy: the next step for whoever reads that it fails")
	case !slices.Contains([]string{"", severityFail, severityWarn, severityEvent}, s.Severity):
		return words.Unknown("severity", s.Severity, []string{severityFail, severityWarn, severityEvent})
	case s.Severity == severityEvent && (s.Log == nil || s.Condition != ""):
		return errors.New("the severity event is for a log, and sets no condition")
	case !slices.Contains([]health.OS{"", health.Linux, health.Windows}, health.OS(s.OS)):
		return words.Unknown("os", s.OS, []health.OS{health.Linux, health.Windows})
	case !knownStage:
		return words.Unknown("stage", s.Stage, []string{"always", "beforeJoin", "afterJoin"})
	case durationOr(s.Interval, defaultInterval) < 100*time.Millisecond:
		return errors.New("its interval must be at least 100ms")
	case durationOr(s.Timeout, defaultTimeout) <= 0 || durationOr(s.Timeout, defaultTimeout) > time.Hour:
		return errors.New("its timeout must be above 0s and at most 1h")
	case durationOr(s.Holds.Fail, 0) < 0 || durationOr(s.Holds.Recover, 0) < 0:
		return errors.New("a hold cannot be negative")
	}
	return nil
}

// reason turns gpu.driver into GpuDriverFailed, unless the user gave one.
func (s *Spec) reason() health.Reason {
	if s.Reason != "" {
		return health.Reason(s.Reason)
	}
	var reason strings.Builder
	for word := range strings.FieldsFuncSeq(s.ID, func(r rune) bool { return strings.ContainsRune("._-", r) }) {
		reason.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	if s.Severity != severityEvent {
		reason.WriteString("Failed")
	}
	return health.Reason(reason.String())
}

func durationOr(given *metav1.Duration, usual time.Duration) time.Duration {
	if given == nil {
		return usual
	}
	return given.Duration
}

func holdOf(given *metav1.Duration) *time.Duration {
	if given == nil {
		return nil
	}
	return &given.Duration
}

// osOf tells from an absolute path which operating system a check is for. It is empty for any other path.
func osOf(path string) health.OS {
	switch {
	case strings.HasPrefix(path, "/"):
		return health.Linux
	case len(path) > 2 && path[1] == ':' && strings.ContainsRune(`\/`, rune(path[2])):
		return health.Windows
	default:
		return ""
	}
}

func compile(key, pattern string) (*regexp.Regexp, error) {
	if pattern == "" {
		return nil, nil //nolint:nilnil // A pattern is optional.
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", key, words.Line(err.Error(), 300))
	}
	return compiled, nil
}
