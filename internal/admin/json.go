package admin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/geminga-mq/geminga/internal/fault"
)

// maxBody is the largest request body, in bytes.
const maxBody = 256 << 10

// statuses holds the codes that Pulsar's admin clients expect.
var statuses = map[fault.Kind]int{
	fault.Unavailable:          http.StatusServiceUnavailable,
	fault.Unauthenticated:      http.StatusUnauthorized,
	fault.Forbidden:            http.StatusForbidden,
	fault.Overloaded:           http.StatusTooManyRequests,
	fault.Invalid:              http.StatusPreconditionFailed,
	fault.InvalidName:          http.StatusPreconditionFailed,
	fault.InUse:                http.StatusPreconditionFailed,
	fault.Unsupported:          http.StatusMethodNotAllowed,
	fault.NotAllowed:           http.StatusMethodNotAllowed,
	fault.Exists:               http.StatusConflict,
	fault.NotEmpty:             http.StatusConflict,
	fault.InvalidSchema:        http.StatusUnprocessableEntity,
	fault.IncompatibleSchema:   http.StatusConflict,
	fault.TxnEnded:             http.StatusConflict,
	fault.TxnNotFound:          http.StatusNotFound,
	fault.CoordinatorNotFound:  http.StatusNotFound,
	fault.NotFound:             http.StatusNotFound,
	fault.SubscriptionNotFound: http.StatusNotFound,
}

type reason struct {
	Reason string `json:"reason"`
}

func writeError(w http.ResponseWriter, err error) {
	writeJSON(w, cmp.Or(statuses[fault.From(err).Kind], http.StatusInternalServerError), reason{err.Error()})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		writeError(w, err)
		return
	}
	writeBody(w, status, "application/json", body)
}

func writeBody(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that has left needs no answer.
}

// readBody returns it without white space around, and nil only with an error.
func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, fault.New(fault.Invalid, "read the request's body: %v; send at most %d bytes", err, maxBody)
	}
	return append([]byte{}, bytes.TrimSpace(body)...), nil
}

// readJSON leaves each of into as it is if the body is empty or null.
func readJSON(r *http.Request, into ...any) error {
	body, err := readBody(r)
	if len(body) == 0 {
		return err
	}
	for _, value := range into {
		if err := json.Unmarshal(body, value); err != nil {
			return fault.New(fault.Invalid, "the request's body is not the JSON that this route takes: %v", err)
		}
	}
	return nil
}

// flag reads a query parameter as Pulsar does: all but "true" is false.
func flag(r *http.Request, name string) bool {
	return strings.EqualFold(r.URL.Query().Get(name), "true")
}

func number(r *http.Request, name string) (int64, error) {
	n, err := strconv.ParseInt(r.PathValue(name), 10, 64)
	if err != nil {
		return 0, fault.New(fault.Invalid, "%s %.40q: write a whole number", name, r.PathValue(name))
	}
	return n, nil
}

// list and object keep JSON's null out of answers.
func list[T any](items []T) []T { return append([]T{}, items...) }

func object(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return m
}
