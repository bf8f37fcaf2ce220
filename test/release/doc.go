// Package release tests Geminga as users get it: the archives of `make dist`, `go install`,
// an import from another module, and the settings in the Dockerfile and under deploy.
package release
