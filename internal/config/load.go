package config

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// Load returns the valid Config made of, from weakest to strongest: the
// defaults, the YAML file at path, the environment and flags. An empty path
// means no file. flags is nil, or was prepared by [AddFlags].
func Load(path string, flags *pflag.FlagSet) (Config, error) {
	given := givenFlags(flags)
	v, err := layer(path, given)
	if err != nil {
		return Config{}, err
	}
	cfg, err := decode(v)
	if err != nil {
		return Config{}, withSource(err, v, path, given)
	}
	return cfg, nil
}

func layer(path string, flags map[string]*pflag.Flag) (*viper.Viper, error) {
	v := viper.New()
	if path != "" {
		settings, err := readFile(path)
		if err != nil {
			return nil, err
		}
		if err := v.MergeConfigMap(settings); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	// Under AutomaticEnv an unrelated GEMINGA_NODE would hide the whole node section.
	for _, k := range rootKey().descendants() {
		if !k.isSection() && override(k.path()) != "" {
			v.MustBindEnv(k.path(), variable(k.path()))
		}
	}
	for setting, f := range flags {
		if err := v.BindPFlag(setting, f); err != nil {
			return nil, fmt.Errorf("--%s: %w", f.Name, err)
		}
	}
	return v, nil
}

// override returns what the environment says of a setting, or "". Kubernetes tells
// each pod of a Service named geminga-cluster as GEMINGA_CLUSTER_PORT=tcp://10.0.0.1:7650,
// which no one meant as a setting.
func override(setting string) string {
	name := variable(setting)
	value := os.Getenv(name)
	protocol, address, _ := strings.Cut(value, "://")
	if _, err := netip.ParseAddrPort(address); err == nil && strings.HasSuffix(name, "_PORT") && slices.Contains([]string{"tcp", "udp", "sctp"}, protocol) {
		return ""
	}
	return value
}

func decode(v *viper.Viper) (Config, error) {
	cfg := Default()
	if err := v.UnmarshalExact(&cfg, viper.DecodeHook(parseText)); err != nil {
		field, named := errors.AsType[*mapstructure.DecodeError](err)
		bad, parsed := errors.AsType[*ValueError](err)
		if !named || !parsed {
			return Config{}, fmt.Errorf("decode settings: %w", err)
		}
		bad.Key = field.Name()
		return Config{}, bad
	}
	for _, e := range append(cfg.enums(), enum{value: &cfg.Cluster.Balancer, words: balancers}) {
		if word := strings.ToLower(strings.TrimSpace(*e.value)); slices.Contains(e.words, word) {
			*e.value = word
		}
	}
	return cfg, cfg.Validate()
}

// withSource prefixes a bad value's error with the place to correct it.
func withSource(err error, v *viper.Viper, path string, flags map[string]*pflag.Flag) error {
	bad, ok := errors.AsType[*ValueError](err)
	if !ok {
		return err
	}
	setting, _, _ := strings.Cut(bad.Key, "[")
	switch {
	case flags[setting] != nil:
		return fmt.Errorf("--%s: %w", flags[setting].Name, err)
	case override(setting) != "":
		return fmt.Errorf("%s: %w", variable(setting), err)
	case v.InConfig(setting):
		return fmt.Errorf("%s: %w", path, err)
	default: // a default that another setting rules out
		return err
	}
}
