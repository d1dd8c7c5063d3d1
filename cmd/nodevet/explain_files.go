package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nodevet/agent/dump"
	"nodevet/probes/words"
)

var errNoNodes = errors.New("the input holds no Node; add the output of `kubectl get nodes,pods -A -o json`")

func (s *source) nodesFromFiles(ctx context.Context, _ string) error {
	if err := s.readFiles(ctx, &dump.Reader{Into: s.inventory}); err != nil {
		return err
	}
	if len(s.inventory.Nodes()) == 0 {
		return errNoNodes
	}
	return nil
}

// readFiles reads on the side, so that an interrupt is heard even while standard input blocks.
func (s *source) readFiles(ctx context.Context, reader *dump.Reader) error {
	done := make(chan error, 1)
	go func() {
		files, err := s.listFiles()
		for i := 0; err == nil && i < len(files); i++ {
			err = s.readFile(reader, files[i])
		}
		done <- err
	}()
	select {
	case err := <-done:
		s.progress.Clear()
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

func (s *source) readFile(reader *dump.Reader, name string) error {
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
	return reader.Read(name, io.TeeReader(in, &meter{show: s.progress.Show}))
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
