package nodeproc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// DamageJournal inverts a byte, a third of the way in, of the newest of the
// journal's files whose names match pattern. It returns that file's path.
func (n *Node) DamageJournal(pattern string) (string, error) {
	paths, err := filepath.Glob(filepath.Join(n.DataDir(), "journal", pattern))
	if len(paths) == 0 {
		return "", errors.Join(fmt.Errorf("the journal has no %s", pattern), err)
	}
	path := paths[len(paths)-1]
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return "", err
	}
	_, err = file.WriteAt([]byte{^data[len(data)/3]}, int64(len(data)/3))
	return path, errors.Join(err, file.Close())
}
