// Package importing tests "geminga import" with real processes, under the build tag process.
package importing
