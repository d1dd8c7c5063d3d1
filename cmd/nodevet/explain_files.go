package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"nodevet/agent/dump"
	"nodevet/agent/inventory"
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

func (s *source) workloadFromFiles(ctx context.Context, ref inventory.Ref) (*inventory.Workload, error) {
	var names []string
	reader := &dump.Reader{Into: s.inventory, Want: &ref, Seen: func(seen inventory.Ref) {
		if (inventory.Ref{Kind: ref.Kind, Namespace: ref.Namespace}).Matches(seen) {
			names = append(names, seen.Name)
		}
	}}
	if err := s.readFiles(ctx, reader); err != nil {
		return nil, err
	}
	workload, err := choose(s.inventory.Workloads, ref, names)
	if err != nil {
		return nil, err
	}
	workload.Namespace = cmp.Or(workload.Namespace, ref.Namespace)
	if len(s.inventory.Nodes()) > 0 {
		return workload, nil
	}
	// A saved pod may come from any cluster, so only a manifest is held against the current one.
	if workload.Applied && s.config.Kubeconfig == "" && s.config.Context == "" {
		return nil, errNoNodes
	}
	s.inventory = inventory.New()
	survey, err := s.connect()
	if err != nil {
		return nil, fmt.Errorf("%w, or use a cluster (%w)", errNoNodes, err)
	}
	workload.Namespace = cmp.Or(workload.Namespace, survey.Namespace)
	return workload, surroundings(ctx, survey, workload.Namespace)
}

// choose picks the one workload that was meant. A later copy of an object replaces an earlier one.
func choose(found []*inventory.Workload, ref inventory.Ref, names []string) (*inventory.Workload, error) {
	prefer := func(is func(*inventory.Workload) bool) {
		if slices.ContainsFunc(found, is) {
			found = slices.DeleteFunc(found, func(w *inventory.Workload) bool { return !is(w) })
		}
	}
	if ref.Name == "" {
		prefer(func(w *inventory.Workload) bool { return !w.Applied })
	} else {
		prefer(func(w *inventory.Workload) bool { return w.Kind == inventory.Pod })
		prefer(func(w *inventory.Workload) bool { return cmp.Or(w.Namespace, "default") == "default" })
	}
	var choices []string
	for _, w := range found {
		choices = append(choices, fmt.Sprintf("%s -n %s", w.Ref, cmp.Or(w.Namespace, ref.Namespace, "default")))
	}
	switch choices = slices.Compact(slices.Sorted(slices.Values(choices))); {
	case len(choices) == 1:
		return found[len(found)-1], nil
	case len(choices) > 1:
		return nil, fmt.Errorf("name one of %s", words.Few(choices))
	case ref.Name == "":
		return nil, errors.New("the input holds no manifest and no waiting pod; name a pod, or a workload as KIND/NAME")
	}
	where := " in the input"
	if ref.Namespace != "" {
		where = " in namespace " + ref.Namespace + " of the input"
	}
	return nil, notFound(cmp.Or(ref.Kind, inventory.Pod).Lower(), ref.Name, where, names)
}

// readFiles reads on the side, so that an interrupt is heard even while standard input blocks.
func (s *source) readFiles(ctx context.Context, reader *dump.Reader) error {
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; err == nil && i < len(s.files); i++ {
			err = s.readFile(reader, s.files[i])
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

func (s *source) readFile(reader *dump.Reader, name string) error {
	in := s.cmd.InOrStdin()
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
