// Package local keeps what `serve --dev` generates, so that it survives a
// restart and client commands find the instance with no set-up.
package local

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hooklog/hooklog/cmd/privatepg"
)

// Instance is the settings of a private instance.
type Instance struct {
	RootKey       string `json:"root_key"`
	EncryptionKey string `json:"encryption_key"`
	Key           string `json:"key"` // a test-mode owner key for Org
	URL           string `json:"url"`
	DatabaseURL   string `json:"database_url"`
}

// Org is the org of Instance.Key.
const Org = "default"

const fileName = "instance.json"

// Dir is the data folder: the one given, else the user's default.
func Dir(given string) (string, error) {
	if given == "" {
		return privatepg.DefaultDir()
	}
	return filepath.Abs(given)
}

// Load reads the instance in a data folder. If there is none, the error is fs.ErrNotExist.
func Load(dir string) (instance Instance, err error) {
	text, err := os.ReadFile(filepath.Join(dir, fileName))
	if err == nil {
		err = json.Unmarshal(text, &instance)
	}
	if err != nil {
		return instance, fmt.Errorf("read the private instance's settings: %w", err)
	}
	return instance, nil
}

// Save replaces the file whole, and flushes it: without its encryption key, the database's secrets are lost.
func (i Instance) Save(dir string) error {
	file, err := os.CreateTemp(dir, fileName) // readable by its owner alone
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(i); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(dir, fileName))
}
