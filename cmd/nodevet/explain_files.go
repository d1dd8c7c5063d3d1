package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nodevet/cmd/nodevet/internal/bundle"
	"nodevet/cmd/nodevet/internal/explain/read"
	"nodevet/probes/words"
)

var errNoNodes = errors.New("the input holds no Node; add the output of `kubectl get nodes,pods -A -o json`")

func (s *source) nodesFromFiles(ctx context.Context, _ string) error {
	if err := s.readFiles(ctx, &read.Reader{Into: s.inventory}); err != nil {
		return err
	}
	if len(s.inventory.Nodes()) == 0 && (len(s.inventory.LogFindings) == 0 || !s.takesLogs) {
		return errNoNodes
	}
	return nil
}

// readFiles reads on the side, so that an interrupt is heard even while standard input blocks.
func (s *source) readFiles(ctx context.Context, reader *read.Reader) error {
	done := make(chan error, 1)
	go func() {
		files, err := s.listFiles()
		for i := 0; err == nil && i < len(files); i++ {
			err = s.readFile(reader, files[i])
		}
		if err == nil {
			reader.Finish()
		}
		done <- err
	}()
	select {
	case err := <-done:
		s.progress.Clear()
		for _, skipped := range reader.Skipped {
			s.Cmd.PrintErrln("nodevet: left out a part that is no whole object: " + words.Line(skipped.Error(), 512))
		}
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// listFiles puts in a directory's place its JSON and YAML files, as kubectl does.
func (s *source) listFiles() (files []string, err error) {
	for _, name := range s.files {
		if info, err := os.Stat(name); name == "-" || err != nil || !info.IsDir() {
			files = append(files, name)
			continue
		}
		before := len(files)
		err := fs.WalkDir(os.DirFS(name), ".", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.IsDir() && path != "." && !s.recursive:
				return fs.SkipDir
			case !entry.IsDir() && slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))):
				files = append(files, filepath.Join(name, path))
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s holds no .json, .yaml or .yml file; -R reads the directories within it too", name)
		}
	}
	return files, nil
}

func (s *source) readFile(reader *read.Reader, name string) error {
	in := s.Cmd.InOrStdin()
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	buffered := bufio.NewReader(io.TeeReader(in, &meter{show: s.progress.Show}))
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" { // An error comes again at the next read.
		return readBundle(reader, name, buffered)
	}
	return reader.Read(name, buffered)
}

// readBundle reads the Node that `nodevet bundle --node` saved, with its agent's findings.
func readBundle(reader *read.Reader, name string, in io.Reader) error {
	b, err := bundle.Read(in)
	if err != nil {
		return fmt.Errorf("%s: it is compressed, and is no bundle of nodevet's; unpack it", name)
	}
	node, found := b.Files["cluster/node.json"]
	if !found {
		return fmt.Errorf("%s: this bundle was made on a host, so it has no Node; `nodevet check -f` reads it", name)
	}
	return reader.Read(name, strings.NewReader(node))
}

// meter reports how many bytes have passed.
type meter struct {
	show  func(string)
	total int64
}

func (m *meter) Write(p []byte) (int, error) {
	m.total += int64(len(p))
	m.show("Read " + words.Bytes(m.total))
	return len(p), nil
}
