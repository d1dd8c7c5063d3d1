package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"nodevet/probes/health"
)

// pluginMonitor is a file for --config.custom-plugin-monitor.
type pluginMonitor struct {
	npdFile
	PluginConfig struct {
		Interval          npdDuration `json:"invoke_interval"`
		Timeout           npdDuration `json:"timeout"`
		MaxOutputLength   int         `json:"max_output_length"`
		Concurrency       int         `json:"concurrency"`
		MessageChanges    bool        `json:"enable_message_change_based_condition_update"`
		SkipInitialStatus bool        `json:"skip_initial_status"`
	} `json:"pluginConfig"`
	Rules []pluginRule `json:"rules"`
}

type pluginRule struct {
	npdRule
	Path     string       `json:"path"`
	Args     []string     `json:"args"`
	Timeout  *npdDuration `json:"timeout"`
	Interval *npdDuration `json:"invoke_interval"`
}

func newPluginMonitor(file *npdFile) *pluginMonitor {
	m := &pluginMonitor{npdFile: *file}
	config := &m.PluginConfig
	config.Interval.Duration, config.Timeout.Duration, config.MaxOutputLength, config.Concurrency = 30*time.Second, 5*time.Second, 80, 3
	return m
}

func (b *builder) addPluginMonitor(m *pluginMonitor) error {
	config := &m.PluginConfig
	if config.Concurrency < 1 || config.MaxOutputLength < 0 {
		return errors.New("concurrency must be at least 1, and max_output_length cannot be negative")
	}
	if config.MessageChanges {
		b.note(&m.npdFile, "enable_message_change_based_condition_update is honoured in part: a new message is published, but gives no Event and leaves the transition time")
	}
	programs := newPool(min(config.Concurrency, mostChecks))
	for _, r := range m.Rules {
		interval, timeout := cmp.Or(r.Interval, &config.Interval).Duration, cmp.Or(r.Timeout, &config.Timeout).Duration
		p, valid := b.probeFor(&m.npdFile, r.npdRule)
		switch {
		case !valid:
			return fmt.Errorf("the rule %q sets the condition %q, which is not under conditions", r.Reason, r.Condition)
		case r.Path == "":
			return fmt.Errorf("the rule %q has no path", r.Reason)
		case interval <= 0 || timeout <= 0 || timeout > config.Timeout.Duration:
			return fmt.Errorf("the rule %q needs an invoke_interval and a timeout above 0s, and a timeout within that of pluginConfig", r.Reason)
		}
		p.Custom.Interval, p.OS = max(interval, 100*time.Millisecond), osOf(r.Path)
		if err := b.givePlugin(&p, m, r, &program{
			host: b.Host, paths: pluginPaths(m.path, r.Path), args: r.Args, place: whereItCan, timeout: timeout, pool: programs, longest: config.MaxOutputLength,
		}); err != nil {
			return fmt.Errorf("the rule %q: %w", r.Reason, err)
		}
		asNPDRule(&p, r.temporary(), config.MessageChanges)
		b.addNPD(p)
	}
	return nil
}

func (b *builder) givePlugin(p *health.Check, m *pluginMonitor, r pluginRule, run *program) error {
	switch strings.TrimSuffix(baseName(r.Path), ".exe") {
	case "health-checker", "healthchecker":
		return b.healthChecker(p, &m.npdFile, r.Args)
	case "log-counter", "logcounter":
		return b.logCounter(p, &m.npdFile, r.Args)
	}
	if strings.HasSuffix(r.Path, ".sh") {
		p.OS = cmp.Or(p.OS, health.Linux)
	}
	b.runs(p, run)
	return nil
}

func baseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

// pluginPaths also looks beside the file that names a plugin, since its path is that of another program's image.
func pluginPaths(file, plugin string) []string {
	dir, _ := filepath.Abs(filepath.Dir(file))
	return []string{plugin, filepath.Join(dir, baseName(plugin)), filepath.Join(dir, "plugin", baseName(plugin))}
}

// asNPDRule gives the check's failures the rule's reason. A temporary rule only warns, and gives an Event for each run
// that does not pass.
func asNPDRule(p *health.Check, temporary, messageChanges bool) {
	examine, model := p.Run, health.Occurrence{Reason: p.Custom.Reason, Subject: p.Custom.Condition.Origin, Origin: p.Custom.Condition.Origin, Check: p.ID}
	occurred := make(chan health.Occurrence, 1)
	if temporary {
		p.Source = withOccurrences(p.Source, model.Reason, occurred)
	}
	p.Run = func(ctx context.Context) health.Result {
		result := examine(ctx)
		if result.Status == health.Fail {
			if result.Reason = model.Reason; messageChanges {
				result.Cause = result.Message
			}
		}
		if !temporary || !result.Status.IsProblem() || ctx.Err() != nil {
			return result
		}
		if result.Status == health.Fail {
			result.Status = health.Warn
		}
		o := model
		o.Message, o.Count, o.First, o.Last = result.Message, 1, time.Now(), time.Now()
		select {
		case occurred <- o:
		default: // Only the agent listens.
		}
		return result
	}
}

// withOccurrences returns a source that reports what a check's runs find. It wakes no check, and needs no checkpoint.
func withOccurrences(log *health.Source, reason health.Reason, occurred chan health.Occurrence) *health.Source {
	source := cmp.Or(log, &health.Source{Name: "rules:runs", Follow: func(ctx context.Context, _ string, _ func(health.Batch)) { <-ctx.Done() }})
	follow := source.Follow
	source.Reasons = append(source.Reasons, reason)
	source.Follow = func(ctx context.Context, checkpoint string, report func(health.Batch)) {
		go func() {
			for {
				select {
				case <-ctx.Done():
					return
				case o := <-occurred:
					report(health.Batch{Occurrences: []health.Occurrence{o}})
				}
			}
		}()
		follow(ctx, checkpoint, report)
	}
	return source
}
