// Package changes keeps the history of a host's settings, boots and daemons. No function changes the list that it is given.
package changes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"nodevet/probes/description"
	"nodevet/probes/words"
)

const (
	most = 24
	// mostPerSetting keeps a setting that flaps from pushing the others out.
	mostPerSetting = 4
	// mostAtOnce does the same for an upgrade, which changes dozens.
	mostAtOnce   = 8
	longestValue = 120
	// A setting flaps when all of its entries lie within flapWindow.
	flapWindow = time.Hour
)

// Kind is what sort of change it was.
type Kind string

// The kinds.
const (
	Setting Kind = "setting"
	Upgrade Kind = "upgrade"
	Reboot  Kind = "reboot"
	Restart Kind = "restart"
	// More stands for the settings of a section that changed along with others, and were left out.
	More Kind = "more"
)

// Change is one difference between two descriptions of a host.
type Change struct {
	Kind Kind `json:"kind"`
	description.Key
	// Time is when it happened or, with After, when it was found.
	Time time.Time `json:"time"`
	// After is when the old value was last seen, for a change that left no time of its own.
	After time.Time `json:"after,omitzero"`
	// From is absent for a setting that was added, and To for one that was removed. A reboot's To is how the last boot ended.
	From   *string `json:"from,omitempty"`
	To     *string `json:"to,omitempty"`
	Source string  `json:"source,omitempty"`
	// Count is above 1 for several changes in one entry, which has the time and the values of the last.
	Count int `json:"count,omitempty"`
}

// Window is the time between two readings of a host.
type Window struct{ Since, Until time.Time }

// Between lists what changed from one description to the next, oldest first.
func Between(before, after description.Description, window Window) []Change {
	if len(before) == 0 {
		return nil
	}
	rebooted := changed(description.Boot, before, after)
	var settings, starts []Change
	description.Pairs(before, after, func(key description.Key, was, is *description.Setting) {
		if was != nil && is != nil && was.Value == is.Value || !changed(key, before, after) {
			return
		}
		switch {
		case key == description.Boot:
			starts = append(starts, Change{Kind: Reboot, Key: key, To: new(after.Value(description.LastShutdown))}.dated(is.Modified, window))
		case key.Section == description.Start:
			if !rebooted && key != description.LastShutdown {
				starts = append(starts, Change{Kind: Restart, Key: key}.dated(is.Modified, window))
			}
		case key.Section != description.LoadedModule && key.Name != description.Unapplied:
			settings = append(settings, ofSetting(key, was, is, window))
		}
	})
	found := append(mostTelling(settings), starts...)
	slices.SortStableFunc(found, byTime)
	return found
}

func byTime(a, b Change) int { return a.Time.Compare(b.Time) }

// changed is false for a setting that is not known on both sides. What was unread before may have an earlier value.
func changed(key description.Key, before, after description.Description) bool {
	was, is := before.Find(key), after.Find(key)
	neverRead := was != nil && was.Unread != "" && was.Value == "" || before.Unread(description.Key{Section: key.Section}) && len(before.In(key.Section)) == 1
	switch {
	case key.Name == "", neverRead, after.Unread(key):
		return false
	case was == nil || is == nil:
		return key.Section != description.Start && !description.Same(key, before, after)
	case key.Section == description.Identity:
		return was.Value != is.Value
	default:
		return !description.Same(key, before, after)
	}
}

func ofSetting(key description.Key, was, is *description.Setting, window Window) Change {
	c, none := Change{Kind: Setting, Key: key}, &description.Setting{}
	old, now := cmp.Or(was, none), cmp.Or(is, none)
	from, to := description.Contrast(old.Value, now.Value)
	if was != nil {
		c.From = new(words.Clip(from, longestValue))
	}
	if is != nil {
		c.To = new(words.Clip(to, longestValue))
	}
	if was != nil && is != nil && (key.Name == description.Version || key == description.Kernel || key == description.Image) {
		c.Kind = Upgrade
	}
	if c.Source = now.Source; is == nil || key.Section == description.Kubelet && now.Source == "" {
		c.Source = old.Source // That is the file from which it was taken out.
	}
	return c.dated(now.Modified, window)
}

// dated believes a file's time only if that lies between the two readings. A copy or a package may keep an older one.
func (c Change) dated(modified time.Time, window Window) Change {
	if modified.Before(window.Since) || modified.After(window.Until) || modified.IsZero() {
		c.After, modified = window.Since.UTC().Truncate(time.Second), window.Until
	}
	c.Time = modified.UTC().Truncate(time.Second)
	return c
}

// mostTelling keeps the upgrades and the weightiest settings, and counts the rest by section.
func mostTelling(all []Change) []Change {
	slices.SortStableFunc(all, func(a, b Change) int { return b.weight() - a.weight() })
	kept := slices.Clone(all[:min(len(all), mostAtOnce)])
	var sections []string
	for _, c := range all[len(kept):] {
		if !slices.Contains(sections, string(c.Section)) {
			sections = append(sections, string(c.Section))
		}
	}
	if rest := all[len(kept):]; len(rest) > 0 {
		last := slices.MaxFunc(rest, byTime)
		kept = append(kept, Change{Kind: More, Key: description.Key{Name: words.Few(sections)}, Time: last.Time, After: last.After, Count: len(rest)})
	}
	return kept
}

func (c Change) weight() int {
	const ofUpgrade, ofReboot = 95, 35
	switch c.Kind {
	case Upgrade:
		return ofUpgrade
	case Reboot:
		return ofReboot
	default:
		return c.Weight()
	}
}

// Record adds changes to a history.
func Record(history, found []Change) []Change {
	history = slices.Clone(history)
	for _, c := range found {
		if earlier := indexesOf(history, c.Key); len(earlier) >= mostPerSetting && c.Kind != More {
			oldest, next := &history[earlier[0]], &history[earlier[1]]
			next.Count = max(oldest.Count, 1) + max(next.Count, 1)
			history = slices.Delete(history, earlier[0], earlier[0]+1)
		}
		history = append(history, c)
	}
	slices.SortStableFunc(history, byTime)
	return history[max(0, len(history)-most):]
}

func indexesOf(history []Change, key description.Key) (indexes []int) {
	for i := range history {
		if history[i].Key == key {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Digest changes when a history has news. One more change of a setting that flaps is none, and waits for the heartbeat.
func Digest(history []Change) string {
	var news []string
	for _, c := range history {
		all := indexesOf(history, c.Key)
		if last := len(all) - 1; len(all) < mostPerSetting || history[all[last]].Time.Sub(history[all[0]].Time) > flapWindow {
			news = append(news, fmt.Sprint(c.Key, c.Time.Unix()))
		} else {
			news = append(news, c.Key.String())
		}
	}
	slices.Sort(news)
	return strings.Join(news, "\n")
}

// Printable bounds a history that was read from a Node, which anyone who may write that may have written.
func Printable(history []Change) []Change {
	const longestName = 160
	history = slices.Clone(history[max(0, len(history)-most):])
	for i := range history {
		c := &history[i]
		c.Kind, c.Section = Kind(words.Line(string(c.Kind), longestName)), description.Section(words.Line(string(c.Section), longestName))
		c.Name, c.Source = words.Line(c.Name, longestName), words.Line(c.Source, longestName)
		for _, value := range []**string{&c.From, &c.To} {
			if *value != nil {
				*value = new(words.Line(**value, longestValue))
			}
		}
	}
	return history
}
