package main

import (
	"os"

	"github.com/spf13/cobra"

	"nodevet/agent/config"
)

// settings lays a command's flags and the environment over its config file.
type settings struct {
	cmd      *cobra.Command
	file     string
	overlays []func(*config.Config)
}

func newSettings(cmd *cobra.Command) *settings {
	s := &settings{cmd: cmd}
	cmd.Flags().StringVar(&s.file, "config", "", "read settings from this YAML `file`")
	return s
}

// load returns the settings in order of precedence: flag, environment, file, default.
func (s *settings) load() (config.Config, error) {
	loaded := config.Default()
	if s.file != "" {
		var err error
		if loaded, err = config.Load(s.file); err != nil {
			return config.Config{}, err
		}
	}
	for _, overlay := range s.overlays {
		overlay(&loaded)
	}
	return loaded, nil
}

// bind declares a flag, by one of pflag's methods, that replaces a config field when it is given.
func bind[T any](s *settings, declare func(string, T, string) *T, name, usage string, field func(*config.Config) *T) {
	defaults := config.Default()
	value := declare(name, *field(&defaults), usage)
	s.overlays = append(s.overlays, func(c *config.Config) {
		if s.cmd.Flags().Changed(name) {
			*field(c) = *value
		}
	})
}

// bindWithEnv is bind for a setting that an environment variable can also give.
func bindWithEnv(s *settings, name, variable, usage string, field func(*config.Config) *string) {
	s.overlays = append(s.overlays, func(c *config.Config) {
		if value := os.Getenv(variable); value != "" {
			*field(c) = value
		}
	})
	bind(s, s.cmd.Flags().String, name, usage+" (or $"+variable+")", field)
}
