package nodeproc

import (
	"fmt"
	"sync"

	"github.com/geminga-mq/geminga/test/ports"
)

// reservations keeps the ports that this process has given out.
var reservations struct {
	sync.Mutex
	held []*ports.Run
}

// FreePorts returns the first of count consecutive loopback ports that are free.
// They are not given out again while this process runs.
func FreePorts(count int) (first int, err error) {
	run, err := ports.Reserve(count)
	if err != nil {
		return 0, err
	}
	reservations.Lock()
	defer reservations.Unlock()
	reservations.held = append(reservations.held, run)
	return run.First, nil
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
