package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"nodevet/probes/health"
	"nodevet/probes/textfile"
	"nodevet/probes/yamlfile"
)

const loadTimeout = 8 * time.Second

// Load reads a config file over the defaults. It refuses whatever it does not understand.
func Load(path string) (Config, error) {
	type outcome struct {
		config Config
		err    error
	}
	loaded := make(chan outcome, 1)
	go func() {
		config, err := load(path)
		loaded <- outcome{config, err}
	}()
	select {
	case done := <-loaded:
		return done.config, done.err
	case <-time.After(loadTimeout):
		return Config{}, fmt.Errorf("reading the config: %s gave no answer in %s, so its mount may be hung", path, loadTimeout)
	}
}

func load(path string) (Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return Config{}, fmt.Errorf("reading the config: %w", err)
	}
	defer file.Close()
	config, err := parse(file)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	config.Dir = filepath.Dir(path)
	for i, named := range config.NPDConfigs {
		if !filepath.IsAbs(named) {
			config.NPDConfigs[i] = filepath.Join(config.Dir, named)
		}
	}
	return config, nil
}

func parse(file io.Reader) (Config, error) {
	text, err := io.ReadAll(io.LimitReader(textfile.Reader(file), yamlfile.MaxSize+1))
	if err != nil {
		return Config{}, err
	}
	config := Default()
	documents, err := yamlfile.Documents(string(text), yaml.YAMLToJSONStrict)
	if err != nil || len(documents) == 0 {
		return config, err
	}
	if len(documents) > 1 {
		return Config{}, errors.New("the file holds several YAML documents, and a config is one: merge them")
	}
	strictErrors, err := kjson.UnmarshalStrict(documents[0], &config)
	if err != nil {
		return Config{}, err
	}
	// A file of another version is refused for that, and not for its keys.
	if len(strictErrors) > 0 && (config.APIVersion == "" || config.APIVersion == health.APIVersion) {
		return Config{}, unknownKey(strictErrors[0])
	}
	return config, config.validate()
}
