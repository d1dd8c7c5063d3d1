// Package dump reads Kubernetes objects from files, as kubectl prints them and people save them.
package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nodevet/agent/inventory"
)

const (
	// maxJSON is several times the dump of the largest cluster that Kubernetes supports.
	maxJSON = 8 << 30
	// maxYAML is lower, because the YAML library holds a whole document as a tree.
	maxYAML = 32 << 20
	// maxObject is well above the 1.5 MiB that etcd stores, to leave room for indentation.
	maxObject = 16 << 20
	// maxListDepth bounds Lists inside Lists, each level of which is read again.
	maxListDepth = 4

	command = "kubectl get nodes,pods -A -o json"
)

// Reader adds the objects of one or more files to an inventory.
type Reader struct {
	Into *inventory.Inventory
	// Want selects the workloads to keep in full; nil keeps none. With no name, it selects
	// manifests that are not yet applied and pods that wait for a node.
	Want *inventory.Ref
	// Seen is told of every workload, wanted or not. It may be nil.
	Seen func(inventory.Ref)

	slow *regexp.Regexp
}

// Read reads one file. name is for messages.
func (r *Reader) Read(name string, in io.Reader) error {
	text := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), 64<<10)
	head, err := text.Peek(4096)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
	case len(bytes.TrimSpace(head)) == 0 && errors.Is(err, io.EOF):
		err = fmt.Errorf("it is empty; fill it with `%s`", command)
	case bytes.IndexByte(head, 0) >= 0:
		err = fmt.Errorf("it is not text: unpack it if it is compressed, or save it as UTF-8")
	case looksLikeJSON(head):
		err = r.readJSON(text, place{})
	default:
		err = r.readYAML(text)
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
