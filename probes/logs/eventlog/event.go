// Package eventlog reads the Windows event log.
package eventlog

import (
	"encoding/xml"
	"fmt"
	"strings"
	"time"
)

// Event is one entry of a log. Its data is outside text.
type Event struct {
	Provider  string
	ID, Level int
	// Record numbers the events of one log.
	Record uint64
	Time   time.Time
	// Data holds the event's values in order, each as NAME=value if it has a name.
	Data []string
}

// String gives the event on one line, in words that do not depend on the system's language:
//
//	event disk 153 level 3: 0x1a2b; 0; \Device\0000002c
func (e Event) String() string {
	return fmt.Sprintf("event %s %d level %d: %s", e.Provider, e.ID, e.Level, strings.Join(e.Data, "; "))
}

// element is any part of an event's data.
type element struct {
	XMLName  xml.Name
	Name     string    `xml:"Name,attr"`
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// Parse reads an event as Windows renders it in XML.
func Parse(rendered string) (Event, error) {
	var parsed struct {
		System struct {
			Provider       element
			EventID, Level int
			EventRecordID  uint64
			TimeCreated    struct {
				SystemTime time.Time `xml:",attr"`
			}
		}
		EventData, UserData element
	}
	err := xml.Unmarshal([]byte(rendered), &parsed)
	system := parsed.System
	event := Event{Provider: system.Provider.Name, ID: system.EventID, Level: system.Level, Record: system.EventRecordID, Time: system.TimeCreated.SystemTime}
	event.collect(parsed.EventData)
	event.collect(parsed.UserData)
	return event, err
}

func (e *Event) collect(from element) {
	const mostValues = 48
	name, value := from.Name, strings.Join(strings.Fields(from.Text), " ")
	if name == "" && from.XMLName.Local != "Data" {
		name = from.XMLName.Local
	}
	switch {
	case value == "", name == "Binary", name == "RawData", len(e.Data) == mostValues:
	case name == "":
		e.Data = append(e.Data, value)
	default:
		e.Data = append(e.Data, name+"="+value)
	}
	for _, child := range from.Children {
		e.collect(child)
	}
}
