package custom

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/logs"
)

// mostBuffered is the most lines that a pattern may span.
const mostBuffered = 1000

// logMonitor is a file for --config.system-log-monitor.
type logMonitor struct {
	npdFile
	PluginConfig struct {
		Source          string `json:"source"`
		Timestamp       string `json:"timestamp"`
		Message         string `json:"message"`
		TimestampFormat string `json:"timestampFormat"`
	} `json:"pluginConfig"`
	LogPath    string      `json:"logPath"`
	Lookback   npdDuration `json:"lookback"`
	Delay      npdDuration `json:"delay"`
	BufferSize int         `json:"bufferSize"`
	SkipList   []string    `json:"skipList"`
	Rules      []struct {
		npdRule
		Pattern string `json:"pattern"`
		Suffix  string `json:"patternGeneratedMessageSuffix"`
	} `json:"rules"`
}

func (b *builder) addLogMonitor(m *logMonitor) error {
	if m.BufferSize < 0 || m.BufferSize > mostBuffered {
		return fmt.Errorf("bufferSize must be from 1 to %d", mostBuffered)
	}
	s := newScanner(cmp.Or(m.BufferSize, 10), m.Lookback.Duration, m.Delay.Duration)
	at, os, err := b.logOf(m, s)
	if err != nil {
		return err
	}
	for i, declared := range m.Rules {
		r := &rule{effect: untilCleared, count: 1, keepsFirst: true, describe: func(line string) string {
			return strings.TrimSuffix(line+"; "+declared.Suffix, "; ")
		}}
		if r.pattern, err = npdPattern(fmt.Sprint("the pattern of rule ", i+1), declared.Pattern); err != nil {
			return err
		}
		p, valid := b.probeFor(&m.npdFile, declared.npdRule)
		if !valid {
			b.note(&m.npdFile, "the rule %s does nothing, since its condition %q is not under conditions", declared.Reason, declared.Condition)
			continue
		}
		if declared.temporary() {
			r.effect, r.occurrence = noEffect, health.Occurrence{Reason: p.Custom.Reason, Subject: m.Source, Origin: m.Source, Check: p.ID}
		}
		p.OS = os
		b.watch(&p, feedKey{Location: at}, s, r)
		b.addNPD(p)
	}
	return nil
}

func (b *builder) logOf(m *logMonitor, s *scanner) (at logs.Location, os health.OS, err error) {
	if m.Plugin != "filelog" && len(m.SkipList) > 0 {
		b.note(&m.npdFile, "skipList applies only to filelog, as in node-problem-detector")
	}
	switch m.Plugin {
	case "kmsg":
		return kernelLog, health.Linux, nil
	case "journald":
		if m.PluginConfig.Source == "" {
			return at, os, errors.New("journald needs pluginConfig.source")
		}
		b.noteJournalPath(&m.npdFile, m.LogPath)
		return logs.Location{Kind: logs.Identifier, Name: m.PluginConfig.Source}, health.Linux, nil
	}
	if m.LogPath == "" {
		return at, os, errors.New("filelog needs a logPath")
	}
	if osOf(m.LogPath) == "" {
		m.LogPath, _ = filepath.Abs(m.LogPath)
	}
	s.decode, err = m.decoder(logs.Zone(b.Host))
	return logs.Location{Kind: logs.File, Name: m.LogPath}, osOf(m.LogPath), err
}

func (b *builder) noteJournalPath(file *npdFile, dir string) {
	if !slices.Contains([]string{".", "/var/log/journal", "/run/log/journal"}, path.Clean(dir)) {
		b.note(file, "the journal in %s is not read: nodevet reads the host's, in /var/log/journal and /run/log/journal", dir)
	}
}

// decoder takes the last group of each pattern, or all that it matched. A line that lacks either part is passed over.
func (m *logMonitor) decoder(zone *time.Location) (func(string) (entry, bool), error) {
	config := m.PluginConfig
	stamp, stampErr := compile("pluginConfig.timestamp", config.Timestamp)
	message, messageErr := compile("pluginConfig.message", cmp.Or(config.Message, "^"))
	if config.Timestamp == "" || config.TimestampFormat == "" {
		return nil, errors.New("filelog needs timestamp, message and timestampFormat in pluginConfig")
	}
	return func(line string) (entry, bool) {
		if logs.ContainsAny(line, m.SkipList...) {
			return entry{}, false
		}
		stamps, messages := stamp.FindStringSubmatch(line), message.FindStringSubmatch(line)
		if stamps == nil || messages == nil {
			return entry{}, false
		}
		at, err := time.ParseInLocation(config.TimestampFormat, stamps[len(stamps)-1], zone)
		return entry{messages[len(messages)-1], logs.WithYear(at)}, err == nil
	}, errors.Join(stampErr, messageErr)
}
