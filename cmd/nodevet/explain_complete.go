package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// completionTimeout is as long as anyone waits after pressing Tab.
const completionTimeout = 3 * time.Second

func (s *source) completeNodes(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return s.complete("nodes", false, "", typed)
}

func (s *source) completeNamespaces(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return s.complete("namespaces", false, "", typed)
}

func (s *source) completeWorkloads(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	word, _, qualified := strings.Cut(typed, "/")
	kind, known := objects.ParseKind(word)
	switch {
	case qualified && !known:
		return nil, cobra.ShellCompDirectiveNoFileComp
	case qualified:
		return s.complete(string(kind), true, word+"/", typed)
	}
	return s.complete("pods", true, "", typed)
}

// complete offers nothing on any error, since a shell has nowhere to show one.
func (s *source) complete(resource string, namespaced bool, prefix, typed string) ([]string, cobra.ShellCompDirective) {
	if len(s.files) > 0 || s.open() != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	survey, err := s.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	namespace := ""
	if namespaced {
		namespace = cmp.Or(s.namespace, survey.Namespace)
	}
	ctx, cancel := context.WithTimeout(s.Cmd.Context(), completionTimeout)
	defer cancel()
	names, _ := survey.Names(ctx, resource, namespace)
	var offers []string
	for _, name := range names {
		if strings.HasPrefix(prefix+name, typed) {
			offers = append(offers, prefix+name)
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

// asPlugin adapts to the names under which kubectl runs a plugin and its completion, and returns the arguments to use.
func asPlugin(root *cobra.Command, args []string) []string {
	switch strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") {
	case "kubectl-nodevet":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl nodevet"}
	case "kubectl_complete-nodevet":
		return append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return args
}
