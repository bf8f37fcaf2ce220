package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// GOROOT has no licence file where a system's packager has moved it.
const preface = `The geminga binary contains the works below, under the terms that follow their names.
It also contains Go's runtime and standard library, under the terms given for golang.org/x/net.
`

var (
	licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying)([-.].+)?$`)
	noticeName  = regexp.MustCompile(`(?i)^(notice|patents)([-.].+)?$`)
)

// notices returns the licences and notices of others' code in the linked packages.
// A text that several works share is given once.
func notices(linked []goPackage) ([]byte, error) {
	paths := map[string]string{} // by title
	for _, pkg := range linked {
		if pkg.Module == nil {
			continue
		}
		found, err := termsOf(pkg)
		if err != nil {
			return nil, err
		}
		for _, path := range found {
			within := filepath.ToSlash(strings.TrimPrefix(path, pkg.Module.Dir))
			paths[strings.TrimSuffix(pkg.Module.Path+"@"+pkg.Module.Version, "@")+within] = path
		}
	}
	var texts []string
	titles := map[string][]string{} // by text
	for _, title := range slices.Sorted(maps.Keys(paths)) {
		content, err := os.ReadFile(paths[title])
		if err != nil {
			return nil, err
		}
		text := strings.Trim(string(content), "\r\n")
		if titles[text] == nil {
			texts = append(texts, text)
		}
		titles[text] = append(titles[text], title)
	}
	out, rule := bytes.NewBufferString(preface), strings.Repeat("=", 80)
	for _, text := range texts {
		fmt.Fprintf(out, "\n%s\n%s\n%[1]s\n\n%[3]s\n", rule, strings.Join(titles[text], "\n"), text)
	}
	return out.Bytes(), nil
}

// termsOf returns the files of terms beside a package's code and embedded files, and
// above them in its module. Geminga's own licence is left out.
func termsOf(pkg goPackage) (paths []string, err error) {
	dirs := map[string]bool{}
	climb := func(dir string) {
		for ; len(dir) > len(pkg.Module.Dir); dir = filepath.Dir(dir) {
			dirs[dir] = true
		}
	}
	climb(pkg.Dir)
	for _, name := range pkg.EmbedFiles {
		climb(filepath.Join(pkg.Dir, filepath.Dir(name)))
	}
	if !pkg.Module.Main {
		dirs[pkg.Module.Dir] = true
	}
	licensed := pkg.Module.Main
	for dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			licence := licenceName.MatchString(e.Name())
			if !e.IsDir() && filepath.Ext(e.Name()) != ".go" && (licence || noticeName.MatchString(e.Name())) {
				paths, licensed = append(paths, filepath.Join(dir, e.Name())), licensed || licence
			}
		}
	}
	if !licensed {
		return nil, fmt.Errorf("%s has no licence file, so it cannot be shipped; ask its authors for one, or do without it", pkg.Module.Path)
	}
	return paths, nil
}
