package logs

import (
	"strings"
	"testing"

	"nodevet/probes/logs/eventlog"
)

func TestASourceInTheEventLog(t *testing.T) {
	var asked string
	log := eventLog{source: "docker", backward: func(_, query string, yield func(eventlog.Event) bool) error {
		asked = query
		_ = yield(eventlog.Event{Provider: "docker", ID: 4, Record: 8, Level: 2, Data: []string{"failed to start daemon: no HNS"}}) &&
			yield(eventlog.Event{Record: 7, Level: 4, Data: []string{"failed to find a plugin, which is fine"}})
		return nil
	}}
	var got []Record
	for range 2 {
		if _, err := log.news(func(line Line) { got = append(got, Parse(line.Text)) }); err != nil {
			t.Fatal(err)
		}
	}
	if got[0].Level != Info || got[1].Level != Fatal || got[1].Message != "failed to start daemon: no HNS" || !strings.Contains(asked, "@Name='docker'] and EventRecordID>8 ") {
		t.Errorf("%+v, after %s", got, asked)
	}
	log.last = 900
	if _, err := log.news(func(Line) {}); err != nil || !strings.Contains(asked, "EventRecordID>0 ") {
		t.Errorf("after the log was cleared, it asked %s: %v", asked, err)
	}
}
