package main

import (
	"os"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/nodecmd"
)

func main() {
	os.Exit(cli.Run(nodecmd.New("geminga-node")))
}
