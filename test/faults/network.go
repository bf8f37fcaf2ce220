package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

// A link is the way from one node to another.
type link struct{ from, to *nodeproc.Node }

func command(stdin string, args ...string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", strings.Join(args, " "), err, out)
	}
	return nil
}

// wire gives each node a network namespace, with a cable to the sandbox's own. The clients
// are there, and it routes all that nodes say to each other.
func wire(nodes []*nodeproc.Node, dir string) error {
	// Checking sources would drop the packets that go against a cut, too.
	for setting, value := range map[string]string{"ip_forward": "1", "conf/all/rp_filter": "0", "conf/default/rp_filter": "0"} {
		if err := os.WriteFile("/proc/sys/net/ipv4/"+setting, []byte(value), 0); err != nil {
			return err
		}
	}
	var peers []string
	for i, n := range nodes {
		namespace, subnet := filepath.Join(dir, n.Name(), "net"), fmt.Sprintf("10.0.%d.", i+1)
		if err := os.WriteFile(namespace, nil, 0o600); err != nil {
			return err
		}
		if err := command("link set lo up\n", "unshare", "--net="+namespace, "ip", "-batch", "-"); err != nil {
			return err
		}
		if err := command(fmt.Sprintf(`link add name %[1]s type veth peer name eth0 netns %[2]s
			address add %[3]s1/24 dev %[1]s
			link set dev %[1]s up
			`, n.Name(), namespace, subnet), "ip", "-batch", "-"); err != nil {
			return err
		}
		if err := command(fmt.Sprintf(`address add %[1]s2/24 dev eth0
			link set dev eth0 up
			route add default via %[1]s1
			`, subnet), "nsenter", "--net="+namespace, "ip", "-batch", "-"); err != nil {
			return err
		}
		n.Relocate(subnet+"2", "nsenter", "--net="+namespace)
		peers = append(peers, n.PeerAddress())
	}
	for _, n := range nodes {
		n.Set(nodeproc.Settings{"cluster.peers": peers})
	}
	return nil
}

// drop adds or deletes the rules that silently drop the packets on some links.
func drop(verb string, links []link) error {
	var rules strings.Builder
	for _, l := range links {
		fmt.Fprintln(&rules, "rule", verb, "from", l.from.Setting("listen.host"), "to", l.to.Setting("listen.host"), "blackhole")
	}
	return command(rules.String(), "ip", "-batch", "-")
}

// from returns the links from each of some nodes to each of others.
func from(senders, receivers []*nodeproc.Node) (links []link) {
	for _, sender := range senders {
		for _, receiver := range receivers {
			links = append(links, link{sender, receiver})
		}
	}
	return links
}

func between(a, b []*nodeproc.Node) []link { return append(from(a, b), from(b, a)...) }
