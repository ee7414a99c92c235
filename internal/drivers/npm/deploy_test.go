package npm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/driver"
)

func TestDeploying(t *testing.T) {
	const (
		library = `package.json = {"name": "a", "version": "1.0.0"`
		early   = `Dockerfile = FROM a\nCOPY package*.json pnpm-lock.yaml ./\nRUN `
		deploys = `package.json = {"scripts": {"ship": "pnpm --filter web deploy out`
	)
	for _, c := range []struct {
		layout string
		mode   driver.Mode
		want   string
	}{
		{early + "npm ci --omit=dev", driver.Vendored, "`COPY .socket .socket`"},
		{early + "corepack enable && pnpm fetch", driver.Native, "`COPY .socket .socket`"},
		{early + "yarn --frozen-lockfile", driver.Agent, "`COPY .socket .socket`"},
		{early + "npm ci", driver.Hosted, ""},
		{early + "npm install -g pnpm && yarn build", driver.Vendored, ""},
		{`Dockerfile = FROM a\nCOPY . .\nRUN npx turbo@2 prune web --docker`, driver.Vendored, "see Dockerfile"},
		{`Makefile = out:\n\tturbo prune web\n\tcp -R .socket out/`, driver.Vendored, ""},
		{"turbo.json = {}", driver.Agent, "`cp -R .socket out/`"},
		{"turbo.json = {}", driver.Native, ""},
		{deploys + `"}}`, driver.Vendored, "`forceLegacyDeploy: true`"},
		{deploys + ` --legacy"}}`, driver.Vendored, ""},
		{deploys + `"}, "packageManager": "pnpm@12.0.0"}`, driver.Vendored, ""},
		{deploys + `"}}`, driver.Agent, "apply --cwd DIR"},
		{deploys + `"}}`, driver.Native, ""},
		{".npmrc = inject-workspace-packages=true", driver.Vendored, "pnpm deploy"},
		{`.github/workflows/a.yml = - run: pnpm run deploy`, driver.Vendored, ""},
		{`.github/workflows/a.yml = - run: pnpm fetch`, driver.Vendored, "pnpm fetch"},
		{library + "}", driver.Hosted, "add the line `.socket` to .npmignore"},
		{library + "}\n.gitignore = .env", driver.Agent, "copy .gitignore"},
		{library + "}\n.npmignore = /.socket/", driver.Agent, ""},
		{library + "}\n.npmignore = .socket/blobs", driver.Agent, "npm pack"},
		{library + `, "private": true}`, driver.Agent, ""},
		{library + `, "files": ["lib"]}`, driver.Agent, ""},
		{library + `, "files": ["*"]}`, driver.Agent, `"!.socket"`},
		{library + `, "files": ["*", "!.socket"]}`, driver.Agent, ""},
	} {
		got := deploying(newTree(t, c.layout).Project, c.mode)
		if len(got) != min(len(c.want), 1) || !strings.Contains(fmt.Sprint(got), c.want) {
			t.Errorf("%s in %s mode gives %v, want %q", c.layout, c.mode, got, c.want)
		}
	}
}
