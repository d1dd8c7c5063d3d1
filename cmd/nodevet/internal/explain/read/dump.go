// Package read reads Kubernetes objects from files, as kubectl prints them and people save them.
package read

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/transcript"
	"nodevet/probes/textfile"
)

const (
	// maxFile is several times the dump of the largest cluster that Kubernetes supports.
	maxFile = 8 << 30
	// maxYAML bounds a document that is not a List, since the YAML library holds it whole, as a tree.
	maxYAML = 32 << 20
	// maxObject is well above the 1.5 MiB that etcd stores, to leave room for indentation.
	maxObject = 16 << 20
	// maxListDepth bounds Lists inside Lists, each level of which is read again.
	maxListDepth = 4
	// headSize is how much is looked at to tell what a file, or a part of one, is.
	headSize = 4096

	command = "kubectl get nodes,pods -A -o json"
)

// Reader adds the objects of one or more files to an inventory.
type Reader struct {
	Into *objects.Inventory
	// Seen is told of every workload, wanted or not. It may be nil.
	Seen func(objects.Ref)

	// Skipped says what was left out of a paste that could be read without it.
	Skipped []error

	slow *regexp.Regexp
	text transcript.Transcript
	// events are kept whole until a pod shows up, since without pods they are all that there is to go by.
	events []*objects.Event
}

// Finish adds what the files held as text for people. Call it after the last Read.
func (r *Reader) Finish() {
	if r.Into.PodCount()+len(r.Into.Workloads)+r.text.Found() == 0 {
		r.text.AddEvents(r.events)
	}
	for _, ref := range r.text.AddTo(r.Into, time.Now()) {
		if r.Seen != nil {
			r.Seen(ref)
		}
	}
}

// Read reads one file. name is for messages.
func (r *Reader) Read(name string, in io.Reader) error {
	text := &input{source: textfile.Reader(in), line: 1}
	head, err := text.peek(headSize)
	switch {
	case err != nil:
	case len(bytes.TrimSpace(head)) == 0 && len(head) < headSize:
		err = fmt.Errorf("it is empty; fill it with `%s`", command)
	case bytes.IndexByte(head, 0) >= 0:
		err = errors.New("it is not text: unpack it if it is compressed, or save it as UTF-8")
	default:
		err = newPaste(r, text).readAll()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// looksLikeJSON tells JSON from YAML's flow style, which leaves keys unquoted.
func looksLikeJSON(head []byte) bool {
	rest := bytes.TrimLeft(head, "[{ \t\r\n")
	opened := bytes.ContainsAny(head[:len(head)-len(rest)], "[{")
	return opened && (len(rest) == 0 || bytes.IndexByte([]byte(`"]}`), rest[0]) >= 0)
}
