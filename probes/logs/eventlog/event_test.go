package eventlog

import (
	"testing"
	"time"
)

// The events are written from Microsoft's schema, in its three forms of data.
func TestWindowsEventsAreSpeltOnOneLine(t *testing.T) {
	const system = `<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System><Provider Name='disk'/>
<EventID Qualifiers='32772'>153</EventID><Level>3</Level><TimeCreated SystemTime='2026-03-04T05:06:07.123456700Z'/>
<EventRecordID>4711</EventRecordID><Channel>System</Channel></System>`
	for data, want := range map[string]string{
		`<EventData><Data>\Device\Harddisk1\DR1</Data><Data/><Data>1</Data><Binary>0F01</Binary></EventData>`: `\Device\Harddisk1\DR1; 1`,
		"<EventData><Data Name='DriveName'>C:</Data><Data Name='Text'>two\r\nlines</Data></EventData>":        "DriveName=C:; Text=two lines",
		`<UserData><Info><Process_1><Name>java.exe</Name></Process_1></Info></UserData>`:                      "Name=java.exe",
	} {
		event, err := Parse(system + data + "</Event>")
		if err != nil || event.String() != "event disk 153 level 3: "+want || event.Record != 4711 || event.Time.Month() != time.March {
			t.Errorf("%s gives %q (%#v, %v)", data, event, event, err)
		}
	}
	if _, err := Parse(system); err == nil {
		t.Error("an event that is cut short is accepted")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`<Event><System><Provider Name="disk"/><EventID>153</EventID></System><EventData><Data Name="a">b</Data><Data>c</Data></EventData></Event>`)
	f.Fuzz(func(t *testing.T, rendered string) {
		if event, _ := Parse(rendered); len(event.Data) > 48 {
			t.Errorf("it has %d values", len(event.Data))
		}
	})
}
