package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// A class is the files of one sort, by their paths in a data directory.
type class struct {
	name  string
	paths *regexp.Regexp
}

var (
	journalFiles = []class{
		{"Pebble table", regexp.MustCompile(`^journal/.*\.sst$`)},
		{"Pebble blob", regexp.MustCompile(`^journal/.*\.blob$`)},
		{"Pebble WAL", regexp.MustCompile(`^journal/.*\.log$`)},
		{"Pebble MANIFEST", regexp.MustCompile(`^journal/MANIFEST-`)},
	}
	logFiles = []class{
		{"JetStream stream block", regexp.MustCompile(`^logs/.*/streams/.*\.blk$`)},
		{"JetStream Raft WAL", regexp.MustCompile(`^logs/.*/_js_/.*\.blk$`)},
		{"JetStream snapshot", regexp.MustCompile(`^logs/.*/snapshots/`)},
		{"JetStream index or metadata", regexp.MustCompile(`^logs/.*\.(db|idx|inf|sum)$`)},
	}
)

// A harm spoils the byte at an offset, and perhaps more.
type harm struct {
	name  string
	apply func(file *os.File, offset int64, was byte, random *rand.Rand) error
}

var (
	flip = harm{"flipped", func(file *os.File, offset int64, was byte, random *rand.Rand) error {
		_, err := file.WriteAt([]byte{was ^ byte(1+random.IntN(255))}, offset)
		return err
	}}
	truncate = harm{"truncated", func(file *os.File, offset int64, _ byte, random *rand.Rand) error {
		if random.IntN(8) == 0 {
			offset = 0
		}
		return file.Truncate(offset)
	}}
)

// A lesion is what was done to a file.
type lesion struct {
	class, path, account string
}

// filesIn returns paths within dir, and leaves out what vanishes meanwhile.
func filesIn(dir string) (paths []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// spoil harms one file of a data directory. A node that runs may delete it first.
func spoil(dir string, classes []class, h harm, random *rand.Rand) (lesion, error) {
	paths := filesIn(dir)
	for _, i := range random.Perm(len(classes)) {
		found := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !classes[i].paths.MatchString(path) })
		for _, j := range random.Perm(len(found)) {
			l := lesion{class: classes[i].name, path: filepath.Join(dir, found[j])}
			if account, err := spoilFile(l.path, h, random); !errors.Is(err, errEmpty) && !errors.Is(err, fs.ErrNotExist) {
				l.account = found[j] + " " + account
				return l, err
			}
		}
	}
	return lesion{}, fmt.Errorf("%s has no such file", dir)
}

var errEmpty = errors.New("the file holds nothing")

func spoilFile(path string, h harm, random *rand.Rand) (account string, err error) {
	before, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	// A WAL is longer than what it holds, and its newest part is what no other file has yet.
	used := len(bytes.TrimRight(before, "\x00"))
	if used == 0 {
		return "", errEmpty
	}
	offset := used - 1 - random.IntN([]int{used, min(used, 4<<10)}[random.IntN(2)])
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if err := h.apply(file, int64(offset), before[offset], random); err != nil {
		return "", err
	}
	after, err := io.ReadAll(file)
	if err == nil && bytes.HasPrefix(after, before[:offset+1]) {
		err = fmt.Errorf("%s is as it was", path)
	}
	return fmt.Sprintf("is %s at byte %d of %d", h.name, min(offset, len(after)), used), err
}
