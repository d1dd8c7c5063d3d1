// Package collect gathers a host's evidence for a ticket. It reads only what it lists, and starts no program.
package collect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"nodevet/probes/distro"
	"nodevet/probes/host"
	"nodevet/probes/logs"
	"nodevet/probes/words/redact"
)

// Sources is where the evidence is.
type Sources struct {
	Host    *host.Host
	Profile distro.Profile
	Daemons []*logs.Daemon
}

// Item is one file of evidence, or the reason why there is none.
type Item struct {
	// Name is a relative path with forward slashes.
	Name string
	Text string
	// Missing says why the item, or a part of it, could not be collected.
	Missing string
}

// section collects some items. It may hang.
type section struct {
	name string
	run  func(context.Context)
}

type collector struct {
	Sources
	secrets secrets

	mu    sync.Mutex
	items map[string]Item
	// waiting holds the sections that have not ended.
	waiting map[string]bool
}

// Host returns, in order of name, what could be read before ctx ended. The function that it returns masks in other text
// whatever it masked in those items.
func Host(ctx context.Context, s Sources) ([]Item, func(string) string) {
	c := &collector{Sources: s, items: map[string]Item{}, waiting: map[string]bool{}}
	sections := slices.Concat(c.systemSections(), c.logSections(), c.configSections())
	for _, part := range sections {
		c.waiting[part.name] = true
	}
	done := make(chan string, len(sections))
	for _, part := range sections {
		go func() {
			part.run(ctx)
			done <- part.name
		}()
	}
	for len(c.waiting) > 0 && ctx.Err() == nil {
		select {
		case name := <-done:
			delete(c.waiting, name)
		case <-ctx.Done():
		}
	}
	for name := range c.waiting {
		c.miss(name, "reading it did not finish in time; a filesystem may be hung")
	}
	return c.finished()
}

func (c *collector) finished() ([]Item, func(string) string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.secrets.replacer()
	items := slices.SortedFunc(maps.Values(c.items), func(a, b Item) int { return strings.Compare(a.Name, b.Name) })
	for i := range items {
		items[i].Text, items[i].Missing = known.Replace(items[i].Text), known.Replace(redact.Text(items[i].Missing))
	}
	return items, func(text string) string { return known.Replace(redactLines(text)) }
}

// keep stores text that has been through redaction.
func (c *collector) keep(name, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items[name] = Item{Name: name, Text: text, Missing: c.items[name].Missing}
}

// add stores a table or a file of the kernel's, or the error in reading it.
func (c *collector) add(name, text string, err error) {
	const most = 256 << 10
	if err != nil {
		c.miss(name, "%v", err)
		return
	}
	if len(text) > most {
		text = text[:strings.LastIndexByte(text[:most], '\n')+1]
		c.miss(name, "only the first 256 KiB were kept")
	}
	c.keep(name, redactLines(text))
}

func (c *collector) miss(name, format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items[name] = Item{Name: name, Text: c.items[name].Text, Missing: fmt.Sprintf(format, args...)}
}
