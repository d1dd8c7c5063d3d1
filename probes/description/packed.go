package description

import (
	"bytes"
	"cmp"
	"compress/flate"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"nodevet/probes/words"
)

const (
	// MaxPacked leaves over half of the Node's annotation to the findings.
	MaxPacked = 7 << 10

	packedFormat = "1:"
	maxUnpacked  = 512 << 10
	fields       = 5
)

// stockText lists settings that most hosts have. A packed description spends one bit on each, which is how a thousand
// sysctls fit on a Node. A wrong line costs only space, but stored descriptions refer to the lines by their position,
// so any edit needs a new packedFormat.
//
//go:embed stock.txt
var stockText string

type stockSetting struct {
	Key
	value, source string
}

func (s stockSetting) compare(other stockSetting) int {
	return cmp.Or(s.Compare(other.Key), strings.Compare(s.value, other.value), strings.Compare(s.source, other.source))
}

var stock = sync.OnceValue(func() []stockSetting {
	list := make([]stockSetting, 0, strings.Count(stockText, "\n"))
	for line := range strings.Lines(stockText) {
		section, rest, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		name, value, _ := strings.Cut(rest, "=")
		value, source, _ := strings.Cut(value, "\t")
		list = append(list, stockSetting{Key{Section(section), name}, value, source})
	}
	return list
})

// Packed is a description as the Node's annotation holds it: a format, and in base64 a deflated text. That has a bit for
// each stock setting, and then a line of tab-separated fields for each other one.
type Packed string

// Pack gives up whole sections, and marks them unread, until the rest fits in MaxPacked.
func (d Description) Pack() Packed {
	deflater, _ := flate.NewWriter(nil, flate.BestCompression) // It fails only for a level that does not exist.
	for {
		text, sizes := d.text()
		var deflated bytes.Buffer
		deflater.Reset(&deflated)
		_, _ = deflater.Write(text) // A buffer takes everything.
		_ = deflater.Close()
		if packed := packedFormat + base64.RawStdEncoding.EncodeToString(deflated.Bytes()); len(packed) <= MaxPacked && len(text) <= maxUnpacked {
			return Packed(packed)
		}
		largest := slices.MaxFunc(d, func(a, b Setting) int { return sizes[a.Section] - sizes[b.Section] }).Section
		if len(d.In(LoadedModule)) > 1 {
			largest = LoadedModule
		}
		d = slices.DeleteFunc(slices.Clone(d), func(s Setting) bool { return s.Section == largest })
		d = New(append(d, Setting{Key: Key{Section: largest}, Unread: "it is too large to keep on the Node"})...)
	}
}

func (d Description) text() (text []byte, sizes map[Section]int) {
	list, sizes := stock(), map[Section]int{}
	text = make([]byte, (len(list)+7)/8)
	for _, s := range d {
		i, found := slices.BinarySearchFunc(list, stockSetting{s.Key, s.Value, s.Source}, stockSetting.compare)
		if found && s.Unread == "" {
			text[i/8] |= 1 << (i % 8)
			continue
		}
		line := []string{string(s.Section), s.Name, s.Value, s.Source, s.Unread}
		for i := range line {
			line[i] = words.Printable(line[i]) // That leaves no tab or line break.
		}
		before := len(text)
		text = append(append(text, strings.TrimRight(strings.Join(line, "\t"), "\t")...), '\n') //nolint:makezero // The lines follow the bitmap.
		sizes[s.Section] += len(text) - before
	}
	return text, sizes
}

var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// Unpack returns nil for the empty text. Anyone who may write the Node may have written it.
func (p Packed) Unpack() (Description, error) {
	if p == "" {
		return nil, nil
	}
	encoded, known := strings.CutPrefix(string(p), packedFormat)
	if !known {
		return nil, errors.New("its description is in a newer format, so use a nodevet as new as the agent")
	}
	list := stock()
	text, err := inflate(encoded)
	bits := (len(list) + 7) / 8
	if err == nil && (len(text) < bits || len(text) > maxUnpacked) {
		err = errors.New("it has the wrong size")
	}
	if err != nil {
		return nil, fmt.Errorf("its description is damaged: %w", err)
	}
	others := parseLines(string(text[bits:]))
	d := make(Description, 0, len(list)+len(others))
	for i, usual := range list {
		if text[i/8]&(1<<(i%8)) == 0 {
			continue
		}
		for len(others) > 0 && others[0].Compare(usual.Key) <= 0 {
			d, others = append(d, others[0]), others[1:]
		}
		if len(d) == 0 || d[len(d)-1].Key != usual.Key {
			d = append(d, Setting{Key: usual.Key, Value: usual.value, Source: usual.source})
		}
	}
	return append(d, others...), nil
}

func inflate(encoded string) ([]byte, error) {
	inflater := inflaters.Get().(io.Reader)
	defer inflaters.Put(inflater)
	deflated, err := base64.RawStdEncoding.DecodeString(encoded)
	if err == nil {
		err = inflater.(flate.Resetter).Reset(bytes.NewReader(deflated), nil)
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(inflater, maxUnpacked+1))
}

// parseLines passes over a line that is out of order, since a description must be sorted.
func parseLines(text string) Description {
	d := make(Description, 0, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		var field [fields]string
		line = strings.TrimSuffix(line, "\n")
		for i := range field {
			field[i], line, _ = strings.Cut(line, "\t")
		}
		s := Setting{Key: Key{Section(field[0]), field[1]}, Value: field[2], Source: field[3], Unread: field[4]}
		if len(d) == 0 || d[len(d)-1].Compare(s.Key) < 0 {
			d = append(d, s)
		}
	}
	return d
}
