package admincmd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
)

// reassureEvery is how often a command that waits says so.
const reassureEvery = 3 * time.Second

// printJSON prints null for a read that finds nothing set, and nothing for a write.
func printJSON(c *call, answer rest.Answer) error {
	var out bytes.Buffer
	switch {
	case len(answer.Body) == 0 && strings.HasPrefix(c.verb.route, http.MethodGet):
		out.WriteString("null")
	case len(answer.Body) == 0:
		return nil
	case json.Indent(&out, bytes.TrimSpace(answer.Body), "", "  ") != nil:
		return fmt.Errorf("%s does not answer with JSON; is it a node's listen.http?", c.api.URL())
	}
	_, err := fmt.Fprintln(c.out, out.String())
	return err
}

// printBare is printJSON, but prints text and strings with no quotes, as pulsar-admin does.
func printBare(c *call, answer rest.Answer) error {
	if answer.Header.Get("Content-Type") == "text/plain" {
		return printText(c, answer)
	}
	var word *string
	if json.Unmarshal(answer.Body, &word) == nil && word != nil {
		return c.lines(*word)
	}
	return printJSON(c, answer)
}

// printText prints an answer that is bare text.
func printText(c *call, answer rest.Answer) error { return c.lines(string(answer.Body)) }

// printLines prints a list of names, one on each line.
func printLines(c *call, answer rest.Answer) error {
	var lines []string
	if err := json.Unmarshal(answer.Body, &lines); err != nil {
		return fmt.Errorf("%s does not answer with a list: %w", c.api.URL(), err)
	}
	return c.lines(lines...)
}

func (c *call) lines(lines ...string) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(c.out, cli.Printable(line)); err != nil {
			return err
		}
	}
	return nil
}

// reassure says on standard error that the work goes on, until stop is called.
func (c *call) reassure() (stop func()) {
	began, ticker := time.Now(), time.NewTicker(reassureEvery)
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-ticker.C:
				fmt.Fprintf(c.cmd.ErrOrStderr(), "%s: still working after %v\n", c.verb.name, time.Since(began).Round(time.Second))
			case <-done:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(done)
		<-stopped
	}
}
