package release

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/geminga-mq/geminga/internal/config"
)

const root = "../.."

func read(t *testing.T, path ...string) string {
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

// inImage returns the settings of a container of the Dockerfile's image that is given env.
func inImage(t *testing.T, env map[string]string) config.Config {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GEMINGA_") {
			t.Setenv(name, "")
		}
	}
	all := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^ENV (\w+)=(.*)$`).FindAllStringSubmatch(read(t, root, "Dockerfile"), -1) {
		all[match[1]] = match[2]
	}
	maps.Copy(all, env)
	maps.DeleteFunc(all, func(name, _ string) bool { return !strings.HasPrefix(name, "GEMINGA_") })
	for name, value := range all {
		t.Setenv(name, value)
	}
	cfg, err := config.Load("", nil)
	require.NoError(t, err)
	require.Equal(t, "0.0.0.0", cfg.Listen.Host)

	// A node ignores a variable that names no setting.
	for name, value := range all {
		t.Setenv(name, "")
		without, _ := config.Load("", nil) // A refusal is a difference too.
		require.NotEqual(t, cfg, without, "%s has no effect", name)
		t.Setenv(name, value)
	}
	return cfg
}

func peerAddress(cfg config.Config) string {
	return fmt.Sprintf("%s:%d", config.ClusterHost(cfg), cfg.Cluster.Port)
}

func TestTheComposeFileDescribesThreeFounders(t *testing.T) {
	var file struct {
		Services map[string]struct {
			Environment map[string]string
			Ports       []string
		}
	}
	text := regexp.MustCompile(`\$\{GEMINGA_CLUSTER_SECRET:\?.*\}`).ReplaceAllString(read(t, root, "deploy/compose/compose.yaml"), "a secret of the user's")
	require.NoError(t, yaml.Unmarshal([]byte(text), &file))
	require.Len(t, file.Services, 3)
	for name, service := range file.Services {
		cfg := inImage(t, service.Environment)
		require.Equal(t, name, config.ClusterHost(cfg))
		require.Len(t, cfg.Cluster.Peers, 3)
		require.Contains(t, cfg.Cluster.Peers, peerAddress(cfg))
		require.Empty(t, cfg.Listen.Advertise, "clients outside cannot resolve it")
		require.Regexp(t, fmt.Sprintf(`^127\.0\.0\.1:\d+:%d 127\.0\.0\.1:\d+:%d$`, cfg.Listen.Pulsar, cfg.Listen.HTTP), strings.Join(service.Ports, " "))
	}
}

// A manifest has the fields of a Service and of a StatefulSet that a node's settings depend on.
type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		PublishNotReadyAddresses bool `yaml:"publishNotReadyAddresses"`
		Ports                    []struct{ Port int }

		ServiceName string `yaml:"serviceName"`
		Replicas    int
		Template    struct {
			Spec struct{ Containers []container }
		}
	}
}

func (m manifest) ports() (ports []int) {
	for _, p := range m.Spec.Ports {
		ports = append(ports, p.Port)
	}
	return ports
}

type container struct {
	Env []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef struct {
				FieldPath string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
}

// environment expands $(NAME) as Kubernetes does: from the variables before.
func (c container) environment(fields map[string]string) map[string]string {
	env := map[string]string{}
	for _, variable := range c.Env {
		value := variable.Value + fields[variable.ValueFrom.FieldRef.FieldPath]
		for name, earlier := range env {
			value = strings.ReplaceAll(value, "$("+name+")", earlier)
		}
		env[variable.Name] = value
	}
	return env
}

func TestTheStatefulSetDescribesThreeFounders(t *testing.T) {
	objects := map[string]manifest{}
	for documents := yaml.NewDecoder(strings.NewReader(read(t, root, "deploy/kubernetes/geminga.yaml"))); ; {
		var m manifest
		err := documents.Decode(&m)
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		objects[m.Kind+"/"+m.Metadata.Name] = m
	}
	set := objects["StatefulSet/geminga"].Spec
	headless, clients := objects["Service/"+set.ServiceName], objects["Service/geminga"]
	require.True(t, headless.Spec.PublishNotReadyAddresses)
	require.Equal(t, 3, set.Replicas)
	for i := range set.Replicas {
		pod := fmt.Sprint("geminga-", i)
		cfg := inImage(t, set.Template.Spec.Containers[0].environment(map[string]string{"metadata.name": pod, "metadata.namespace": "shop"}))
		require.Equal(t, pod+"."+set.ServiceName+".shop.svc.cluster.local", config.ClusterHost(cfg))
		require.Len(t, cfg.Cluster.Peers, set.Replicas)
		require.Contains(t, cfg.Cluster.Peers, peerAddress(cfg))
		require.Contains(t, cfg.Listen.AllowedHosts, clients.Metadata.Name+".shop")
		require.False(t, cfg.Listen.AllowUnauthenticated)
		require.Equal(t, []int{cfg.Cluster.Port, cfg.Cluster.ActorPort}, headless.ports())
		require.Equal(t, []int{cfg.Listen.Pulsar, cfg.Listen.HTTP}, clients.ports())
	}
}

// The Dockerfile and the unit name no data directory, but start the node where it may write.
func TestTheDefaultDataDirectoryIsOnTheVolume(t *testing.T) {
	require.True(t, filepath.IsLocal(config.Default().Node.DataDir))
	for file, lines := range map[string][]string{
		"Dockerfile":                     {"WORKDIR /var/lib/geminga", "VOLUME /var/lib/geminga"},
		"deploy/systemd/geminga.service": {"WorkingDirectory=/var/lib/geminga", "StateDirectory=geminga"},
	} {
		require.Subset(t, strings.Split(read(t, root, file), "\n"), lines)
	}
}
