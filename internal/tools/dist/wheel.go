package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/socketpatch/socket-patch/internal/cli"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi"
)

type wheel struct {
	name, platform string
	// metadata has further lines of the METADATA file.
	metadata string
	members  []member
}

func binaryWheel(t target, binary []byte) wheel {
	w := wheel{name: name, platform: t.wheel}
	w.metadata = fmt.Sprintf("Provides-Extra: hook\nRequires-Dist: %s-hook==%s; extra == \"hook\"\n", name, cli.Version)
	w.members = []member{{w.stem() + ".data/scripts/socket-patch" + t.exe(), binary, 0o755}}
	return w
}

func hookWheel() wheel {
	w := wheel{name: name + "-hook", platform: "any"}
	for _, file := range pypi.HookFiles() {
		w.members = append(w.members, member{name: file.Name, data: file.Data, mode: 0o644})
	}
	return w
}

func (w wheel) stem() string { return strings.ReplaceAll(w.name, "-", "_") + "-" + cli.Version }

func (w wheel) fileName() string { return w.stem() + "-py3-none-" + w.platform + ".whl" }

func (w wheel) pack(license []byte) ([]byte, error) {
	info := w.stem() + ".dist-info/"
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\nSummary: %s\nLicense: MIT\n%s", w.name, cli.Version, summary, w.metadata)
	tags := fmt.Sprintf("Wheel-Version: 1.0\nGenerator: %s\nRoot-Is-Purelib: %t\n", name, w.platform == "any")
	for platform := range strings.SplitSeq(w.platform, ".") {
		tags += "Tag: py3-none-" + platform + "\n"
	}
	members := append(w.members, member{info + "LICENSE", license, 0o644},
		member{info + "METADATA", []byte(metadata), 0o644}, member{info + "WHEEL", []byte(tags), 0o644})
	var record []byte
	for _, m := range members {
		sum := sha256.Sum256(m.data)
		record = fmt.Appendf(record, "%s,sha256=%s,%d\n", m.name, base64.RawURLEncoding.EncodeToString(sum[:]), len(m.data))
	}

	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, m := range append(members, member{info + "RECORD", append(record, info+"RECORD,,\n"...), 0o644}) {
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(m.mode)
		file, err := archive.CreateHeader(header)
		if err == nil {
			_, err = file.Write(m.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
