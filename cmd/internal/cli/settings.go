package cli

import (
	"os"

	"github.com/spf13/cobra"

	"nodevet/agent/config"
)

// Settings lays a command's flags and the environment over its config file.
type Settings struct {
	Cmd *cobra.Command
	// File is the config file, if there is one.
	File string
	// Getenv replaces this process's environment, if it is not nil.
	Getenv   func(name string) string
	overlays []func(*config.Config)
}

// NewSettings declares --config.
func NewSettings(cmd *cobra.Command) *Settings {
	s := &Settings{Cmd: cmd}
	cmd.Flags().StringVar(&s.File, "config", "", "read settings from this YAML `file`")
	return s
}

// Load returns the settings in order of precedence: flag, environment, file, default.
func (s *Settings) Load() (config.Config, error) {
	loaded := config.Default()
	if s.File != "" {
		var err error
		if loaded, err = config.Load(s.File); err != nil {
			return config.Config{}, err
		}
	}
	s.Overlay(&loaded)
	return loaded, nil
}

// Overlay lays the environment and the flags over settings from elsewhere.
func (s *Settings) Overlay(c *config.Config) {
	for _, overlay := range s.overlays {
		overlay(c)
	}
}

// Bind declares a flag, by one of pflag's methods, that replaces a config field when it is given.
func Bind[T any](s *Settings, declare func(string, T, string) *T, name, usage string, field func(*config.Config) *T) {
	defaults := config.Default()
	value := declare(name, *field(&defaults), usage)
	s.overlays = append(s.overlays, func(c *config.Config) {
		if s.Cmd.Flags().Changed(name) {
			config.Pin(c, field(c), *value)
		}
	})
}

// bindWithEnv is Bind for a setting that an environment variable can also give.
func bindWithEnv(s *Settings, name, variable, usage string, field func(*config.Config) *string) {
	s.overlays = append(s.overlays, func(c *config.Config) {
		getenv := os.Getenv
		if s.Getenv != nil {
			getenv = s.Getenv
		}
		if value := getenv(variable); value != "" {
			config.Pin(c, field(c), value)
		}
	})
	Bind(s, s.Cmd.Flags().String, name, usage+" (or $"+variable+")", field)
}
