package service

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows/svc/eventlog"
	"gopkg.in/natefinch/lumberjack.v2"

	"nodevet/probes/words"
)

const (
	logMebibytes, oldLogs = 5, 2
	// eventID is any from 1 to 1000: EventCreate's message file shows each as its text.
	eventID = 1
	// longestEvent stays under the event log's limit of 31,839 characters.
	longestEvent = 16 << 10
)

// logPath is under the Windows directory because any user may plant links in a new directory of ProgramData.
func logPath() string { return filepath.Join(os.Getenv("SystemRoot"), "Logs", Name, Name+".log") }

type eventWriter interface {
	Info(id uint32, text string) error
	Warning(id uint32, text string) error
	Error(id uint32, text string) error
	Close() error
}

// logs sends each record to both a file and the event log, so that one still works when the disk is full.
type logs struct {
	file io.WriteCloser
	// events is nil when the event log cannot be opened.
	events eventWriter
}

func openLogs(path string) *logs {
	l := &logs{file: &lumberjack.Logger{Filename: path, MaxSize: logMebibytes, MaxBackups: oldLogs}}
	if events, err := eventlog.Open(Name); err == nil {
		l.events = events
	}
	return l
}

// Write takes one whole record of slog's text handler, whose second field is the level.
func (l *logs) Write(record []byte) (int, error) {
	if l.events != nil {
		_, untimed, _ := bytes.Cut(record, []byte(" "))
		report := l.events.Info
		if bytes.HasPrefix(untimed, []byte("level=WARN")) {
			report = l.events.Warning
		} else if bytes.HasPrefix(untimed, []byte("level=ERROR")) {
			report = l.events.Error
		}
		_ = report(eventID, words.Line(string(untimed), longestEvent)) // The file has it too.
	}
	return l.file.Write(record)
}

func (l *logs) Close() error {
	if l.events == nil {
		return l.file.Close()
	}
	return errors.Join(l.events.Close(), l.file.Close())
}
