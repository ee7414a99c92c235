package gate

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/internal/testing/manual"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A runner runs the steps of action.yml as GitHub does, as far as this action needs. Its temporary directory lasts
// from job to job, which stands for the cache.
type runner struct {
	t    *testing.T
	bash string
	temp *testkit.Project
	// path has what the last job added to the PATH.
	path   string
	action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct{ Steps []actionStep }
	}
}

type actionStep struct {
	ID, Run   string
	Env       map[string]string
	Directory string `yaml:"working-directory"`
}

func newRunner(t *testing.T) *runner {
	testkit.Tool(t, "git")
	r := &runner{t: t, bash: testkit.Tool(t, "bash"), temp: testkit.NewProject(t, nil)}
	text, err := os.ReadFile(filepath.Join(manual.Root(t), "action.yml"))
	if err == nil {
		err = yaml.Unmarshal(text, &r.action)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

var expression = regexp.MustCompile(`\$\{\{ (\S+) \}\}`)

// job runs the action with inputs such as "gate=false", and returns the result of the last step that it came to.
func (r *runner) job(workspace *testkit.Project, inputs ...string) (last testkit.Result) {
	r.t.Helper()
	values := map[string]string{}
	for name, input := range r.action.Inputs {
		values["inputs."+name] = input.Default
	}
	remember := func(prefix, pair string) {
		name, value, _ := strings.Cut(pair, "=")
		values[prefix+name] = value
	}
	for _, input := range inputs {
		remember("inputs.", input)
	}
	expand := func(text string) string {
		return expression.ReplaceAllStringFunc(text, func(match string) string {
			value, ok := values[strings.Trim(match, "${} ")]
			if !ok {
				r.t.Fatalf("%s has no value", match)
			}
			return value
		})
	}

	r.path = ""
	for _, step := range r.action.Runs.Steps {
		r.temp.Write(testkit.Files{"step.sh": expand(step.Run), "output": "", "path": ""})
		p := workspace.With(
			"RUNNER_TEMP="+r.temp.Dir, "GITHUB_ACTION_PATH="+manual.Root(r.t), "PATH="+r.path+os.Getenv("PATH"),
			"GITHUB_OUTPUT="+r.temp.Path("output"), "GITHUB_PATH="+r.temp.Path("path"),
		)
		p.Dir = workspace.Path(cmp.Or(expand(step.Directory), "."))
		for name, value := range step.Env {
			p = p.With(name + "=" + expand(value))
		}
		last = p.TryExec(r.bash, "--noprofile", "--norc", "-e", "-o", "pipefail", r.temp.Path("step.sh"))
		if last.Code != 0 {
			break
		}
		r.path = strings.ReplaceAll(r.temp.Read("path"), "\n", ":") + r.path
		for line := range strings.Lines(r.temp.Read("output")) {
			remember("steps."+step.ID+".outputs.", strings.TrimSpace(line))
		}
	}
	return last
}

// commandsIn returns the lines of a log that the runner would obey.
func commandsIn(log string) (commands []string) {
	resume := ""
	for _, line := range strings.Split(log, "\n") {
		token, stops := strings.CutPrefix(line, "::stop-commands::")
		switch {
		case resume != "":
			if line == resume {
				resume = ""
			}
		case stops:
			resume = "::" + token + "::"
		case strings.HasPrefix(strings.TrimSpace(line), "::"):
			commands = append(commands, line)
		}
	}
	return commands
}
