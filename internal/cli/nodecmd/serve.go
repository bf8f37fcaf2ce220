package nodecmd

import (
	"context"
	"errors"

	"github.com/geminga-mq/geminga"
)

// serve runs a node until ctx ends. Being stopped is not a failure, even during
// start-up.
func serve(ctx context.Context, cfg geminga.Config) error {
	node, err := geminga.Start(ctx, cfg)
	if err != nil {
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	}
	<-ctx.Done()
	return node.Close()
}
