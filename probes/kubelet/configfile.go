package kubelet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"

	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"nodevet/probes/health"
	"nodevet/probes/yamlfile"
)

const (
	kubeletKind       = "KubeletConfiguration"
	kubeletAPIVersion = "kubelet.config.k8s.io/v1beta1"
)

// entries is a map as a file has it. A nil value is a null.
type entries map[health.ID]*string

// mapKeys are the file's keys whose entries merge one by one.
type mapKeys struct {
	Hard           entries `json:"evictionHard"`
	Soft           entries `json:"evictionSoft"`
	Grace          entries `json:"evictionSoftGracePeriod"`
	Reclaim        entries `json:"evictionMinimumReclaim"`
	KubeReserved   entries `json:"kubeReserved"`
	SystemReserved entries `json:"systemReserved"`
	MergeDefaults  bool    `json:"mergeDefaultEvictionSettings"`
}

// layer is one decoded file.
type layer struct {
	mapKeys
	path string
	keys map[string]json.RawMessage
}

func (l layer) isNull(key string) bool { return string(l.keys[key]) == "null" }

// applyFile lays the --config file over the defaults. Its evictionHard drops the defaults that it leaves out.
func (c *configuration) applyFile(path, text string, version Version) error {
	file, err := c.decode(path, text)
	if err != nil {
		return err
	}
	c.useDefaultThresholds(version)
	c.applyMaps(file, file.MergeDefaults && version.AtLeast(33), false)
	// Only this file's paths count from its own directory. Those of drop-ins and flags count from the working directory.
	for key, field := range map[string]*string{"resolvConf": &c.ResolvConf, "podLogsDir": &c.PodLogsDir, "staticPodPath": &c.StaticPodPath} {
		if file.keys[key] != nil && *field != "" && !isRooted(*field) {
			*field = filepath.Join(filepath.Dir(path), *field)
		}
	}
	return nil
}

// applyDropIn lays one file of --config-dir over what came before. From 1.29 it is a JSON merge patch, in which a null
// removes a key: that brings back a setting's default, but leaves evictionHard with no threshold at all.
func (c *configuration) applyDropIn(path, text string, version Version) error {
	file, err := c.decode(path, text)
	if err != nil {
		return err
	}
	patches := version.AtLeast(29)
	c.applyMaps(file, patches, patches)
	defaults := reflect.ValueOf(newConfiguration()).Elem()
	for field, value := range reflect.ValueOf(c).Elem().Fields() {
		if field.IsExported() && file.isNull(field.Tag.Get("json")) {
			value.Set(defaults.FieldByIndex(field.Index))
		}
	}
	return nil
}

func (c *configuration) applyMaps(file layer, merge, nullRemoves bool) {
	if file.Hard != nil && (!merge || len(c.hard) == 0) || nullRemoves && file.isNull("evictionHard") {
		c.hardSource = file.path
	}
	for _, setting := range []struct {
		key     string
		target  *Thresholds
		entries entries
	}{
		{"evictionHard", &c.hard, file.Hard}, {"evictionSoft", &c.soft, file.Soft}, {"evictionSoftGracePeriod", &c.grace, file.Grace},
		{"evictionMinimumReclaim", &c.reclaim, file.Reclaim},
		{"kubeReserved", &c.kubeReserved, file.KubeReserved}, {"systemReserved", &c.systemReserved, file.SystemReserved},
	} {
		if setting.entries != nil && !merge || nullRemoves && file.isNull(setting.key) {
			*setting.target = nil
		}
		for name, text := range setting.entries {
			if text == nil && nullRemoves {
				delete(*setting.target, name)
			} else {
				setting.target.set(name, *cmp.Or(text, new("")), file.path)
			}
		}
	}
}

func (c *configuration) decode(path, text string) (layer, error) {
	file := layer{path: path}
	documents, err := yamlfile.Documents(text, yaml.YAMLToJSON)
	if err != nil {
		return file, fmt.Errorf("%s: %w", path, err)
	}
	if err := checkHeader(documents); err != nil {
		c.mistake = cmp.Or(c.mistake, fmt.Errorf("%s: %w", path, err))
	}
	document, err := kubeletDocument(documents)
	if err == nil {
		err = cmp.Or(json.Unmarshal(document, &file.keys),
			kjson.UnmarshalCaseSensitivePreserveInts(document, &file.mapKeys), kjson.UnmarshalCaseSensitivePreserveInts(document, c))
	}
	if err != nil {
		return file, fmt.Errorf("%s: %w", path, inPlainWords(err))
	}
	c.given.AddFile(path, document)
	// A zero stands for the default. kubeadm writes 0s for every duration that it leaves to the kubelet.
	period := &c.EvictionPressureTransitionPeriod.Duration
	*period, c.Port, c.CgroupDriver = cmp.Or(*period, defaultLinger), cmp.Or(c.Port, defaultPort), cmp.Or(c.CgroupDriver, defaultDriver)
	return file, nil
}

// inPlainWords keeps Go's types out of a decoder's error.
func inPlainWords(err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || mismatch.Field == "" {
		return err
	}
	wanted := map[reflect.Kind]string{
		reflect.String: "text, in quotes", reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Slice: "a list",
	}[mismatch.Type.Kind()]
	return fmt.Errorf("%s must hold %s", mismatch.Field, cmp.Or(wanted, "a map"))
}

// checkHeader holds a file to what the kubelet asks of it. The kubelet reads the first document alone.
func checkHeader(documents [][]byte) error {
	var header struct {
		Kind       string `json:"kind"`
		APIVersion string `json:"apiVersion"`
	}
	if len(documents) > 0 && kjson.UnmarshalCaseSensitivePreserveInts(documents[0], &header) == nil &&
		header.Kind == kubeletKind && header.APIVersion == kubeletAPIVersion {
		return nil
	}
	return fmt.Errorf("the file must have `apiVersion: %s` and `kind: %s`", kubeletAPIVersion, kubeletKind)
}

// kubeletDocument picks the KubeletConfiguration out of a file. A kubeadm config holds other kinds beside it.
func kubeletDocument(documents [][]byte) ([]byte, error) {
	for _, document := range documents {
		var header struct {
			Kind string `json:"kind"`
			// Configz is how the kubelet's /configz wraps the settings.
			Configz json.RawMessage `json:"kubeletconfig"`
		}
		if err := json.Unmarshal(document, &header); err != nil || cmp.Or(header.Kind, kubeletKind) != kubeletKind {
			continue
		}
		if header.Configz != nil {
			return header.Configz, nil
		}
		return document, nil
	}
	return nil, errors.New("the file holds no `kind: " + kubeletKind + "`")
}

// isRooted counts \a as absolute on Windows too, as Kubernetes does.
func isRooted(path string) bool {
	return filepath.IsAbs(path) || path[0] == '/' || path[0] == filepath.Separator
}
