// Dist builds the release archives and their checksums, for `make dist`. It runs
// in the module's root. The same source and Go release give the same bytes.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// versionSyntax leaves out the underscore, which parts the fields of an archive's name.
var versionSyntax = regexp.MustCompile(`^[0-9A-Za-z][-+.0-9A-Za-z]{0,99}$`)

// documents go into every archive, at its top.
var documents = []string{"LICENSE", "README.md", "geminga.example.yaml", "deploy/systemd/geminga.service"}

const (
	outputDir    = "dist"
	checksumFile = "checksums.txt"
)

func main() {
	stamp := flag.String("version", "", "the version to give; by default the one that Go takes from git, or else devel")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*stamp, flag.Args()); err != nil {
		log.Fatal("dist: ", err)
	}
}

func run(stamp string, names []string) error {
	if stamp != "" && !versionSyntax.MatchString(stamp) {
		return fmt.Errorf("VERSION is %q: want up to 100 letters, digits or any of . - +, such as v1.2.3", stamp)
	}
	platforms, err := parsePlatforms(names)
	if err != nil {
		return err
	}
	if err := clearOutput(); err != nil {
		return err
	}
	var checksums strings.Builder
	for _, p := range platforms {
		name, archive, err := release(p, stamp)
		if err != nil {
			return fmt.Errorf("%s/%s: %w", p.os, p.arch, err)
		}
		path := filepath.Join(outputDir, name)
		if err := os.WriteFile(path, archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(path)
	}
	return os.WriteFile(filepath.Join(outputDir, checksumFile), []byte(checksums.String()), 0o644)
}

// clearOutput removes an earlier run's files, so that the checksums cover all that is there.
func clearOutput() error {
	earlier, err := filepath.Glob(filepath.Join(outputDir, "geminga_*.tar.gz"))
	for _, path := range append(earlier, filepath.Join(outputDir, checksumFile)) {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return errors.Join(err, os.MkdirAll(outputDir, 0o755))
}

// release returns a platform's archive and the name for it.
func release(p platform, stamp string) (name string, archive []byte, err error) {
	b, err := p.build(stamp)
	if err != nil {
		return "", nil, err
	}
	linked, err := p.packages()
	if err != nil {
		return "", nil, err
	}
	text, err := notices(linked)
	if err != nil {
		return "", nil, err
	}
	files := []file{{"geminga", 0o755, b.content}, {"THIRD_PARTY_NOTICES", 0o644, text}}
	for _, path := range documents {
		content, err := os.ReadFile(path)
		if err != nil {
			return "", nil, err
		}
		files = append(files, file{filepath.Base(path), 0o644, content})
	}
	pages, err := manual()
	if err != nil {
		return "", nil, err
	}
	archive, err = pack(append(files, pages...), b.date)
	return fmt.Sprintf("geminga_%s_%s_%s.tar.gz", b.version, p.os, p.arch), archive, err
}

// manual returns the docs, which the binary's errors cite by their paths.
func manual() (pages []file, err error) {
	err = fs.WalkDir(os.DirFS("."), "docs", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		pages = append(pages, file{path, 0o644, content})
		return err
	})
	return pages, err
}
