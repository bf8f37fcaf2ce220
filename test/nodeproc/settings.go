package nodeproc

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// Settings are a node's settings by dotted key, as in
// {"broker.ledger.max_entries": 10}. They are laid over these defaults: free
// ports on loopback, and no floor on free disk space.
//
// The package needs node.data_dir and log.format for itself and sets them last.
type Settings map[string]any

func (s Settings) withDefaults(dataDir string) Settings {
	all := Settings{
		"node.min_free_disk": 0,
		"listen.host":        "127.0.0.1",
	}
	maps.Copy(all, s)
	all["node.data_dir"] = dataDir
	all["log.format"] = "json"
	return all
}

// write saves the settings as JSON, which is valid YAML.
func (s Settings) write(path string) error {
	root := map[string]any{}
	for key, value := range s {
		names := strings.Split(key, ".")
		section := root
		for _, name := range names[:len(names)-1] {
			child, ok := section[name].(map[string]any)
			if !ok {
				child = map[string]any{}
				section[name] = child
			}
			section = child
		}
		section[names[len(names)-1]] = value
	}
	text, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		return fmt.Errorf("encode the node's settings: %w", err)
	}
	return os.WriteFile(path, text, 0o600)
}

// environment drops the variables that override a node's settings. One left
// in a developer's shell could point a test at real data.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GEMINGA_")
	})
}
