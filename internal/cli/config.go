package cli

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// login is the settings file of the Socket CLI. No file in the project may
// name a token or an endpoint, since a cloned repository could ship one.
type login struct {
	Token      string `json:"apiToken"`
	DefaultOrg string `json:"defaultOrg"`
	Org        string `json:"org"`
	APIURL     string `json:"apiBaseUrl"`
}

func (a *app) configureAPI(tokenGiven bool) error {
	noConfig, err1 := a.envBool("SOCKET_NO_CONFIG")
	noToken, err2 := a.envBool("SOCKET_NO_API_TOKEN")
	noCLIToken, err3 := a.envBool("SOCKET_CLI_NO_API_TOKEN")
	var saved login
	if !noConfig {
		saved = a.readLogin()
	}
	a.token = cmp.Or(a.token, saved.Token)
	if (noToken || noCLIToken) && !tokenGiven {
		a.token = ""
	}
	cfg := api.Config{
		APIURL:         cmp.Or(a.apiURL, saved.APIURL),
		ProxyURL:       a.proxyURL,
		Token:          a.token,
		Org:            cmp.Or(a.org, saved.DefaultOrg, saved.Org),
		VendorURL:      a.vendorURL,
		PatchServerURL: a.patchServerURL,
		Version:        Version,
		BatchSize:      a.batchSize,
		Offline:        a.offline,
		Drivers:        a.drivers,
		Remember:       a.recursive,
		Warn:           func(message string) { a.printer.Warn("%s", message) },
	}
	if a.debug {
		cfg.Debug = func(message string) { a.printer.Note("%s", message) }
	}
	a.api = api.New(cfg)
	return cmp.Or(err1, err2, err3)
}

func (a *app) readLogin() (saved login) {
	for _, dir := range a.dataDirs() {
		name := filepath.Join(dir, "socket", "settings", "config.json")
		data, err := os.ReadFile(name)
		if !filepath.IsAbs(dir) || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		text := strings.TrimSpace(strings.TrimPrefix(string(data), splice.BOM))
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			text = string(decoded)
		}
		if err != nil || json.Unmarshal([]byte(text), &saved) != nil {
			a.printer.Warn("%s cannot be read and is ignored; log in again with the Socket CLI", name)
			return login{}
		}
		break
	}
	return saved
}

func (a *app) dataDirs() []string {
	home := a.Getenv("HOME")
	switch xdg := a.Getenv("XDG_DATA_HOME"); {
	case runtime.GOOS == "windows":
		return []string{a.Getenv("LOCALAPPDATA")}
	case xdg != "":
		return []string{xdg}
	case runtime.GOOS == "darwin":
		return []string{filepath.Join(home, "Library", "Application Support"), filepath.Join(home, ".local", "share")}
	}
	return []string{filepath.Join(home, ".local", "share")}
}
