package gemfile

import (
	"slices"
	"strings"
	"testing"
)

// decoys mention the gem where Ruby does not declare it.
const decoys = `# gem "pad"
=begin
gem "pad"
=end
note = <<~TEXT
  gem "pad"
  it's not the end
TEXT
git_source(:own) { |name| "https://git.example/#{name.sub("'", "}")}.git" }
list = %w[gem end do] + ['gem "pad"', "\"; gem 'pad'"]
ruby "3.1" if RUBY_VERSION =~ /\A3['"]/ && 6 / 2 == 3
if list.first.end then other.gem "pad" end
`

func TestDeclarations(t *testing.T) {
	for _, c := range []struct {
		text, requirements, groups string
		awkward                    bool
	}{
		{text: `gem "pad"`},
		{text: `gem("pad", "~> 1.0", ">= 1.2",) # end`, requirements: "~> 1.0|>= 1.2"},
		{text: "gem 'pad', \\\n ['< 2'.dup],\n # why\n groups: %i[a b]", groups: "a|b", awkward: true},
		{text: "gem 'pad',\n  ['< 2'],\n  # why\n  :group => [:a, 'b']", requirements: "< 2", groups: "a|b"},
		{text: "group :a, :b do\n  platforms :mri do\n    gem 'pad', require: %w[x y]\n  end\nend", groups: "a|b"},
		{text: "gem 'pad' if ENV['X']", awkward: true},
		{text: "unless x\n  gem 'pad'\nend", awkward: true},
		{text: "case x\nwhen 1\n  gem 'pad'\nend", awkward: true},
		{text: "[1].each do |n|\n  gem 'pad'\nend", awkward: true},
		{text: "group(:a) { gem 'pad' }", groups: "a", awkward: true},
		{text: "gem 'other'; gem 'pad'", awkward: true},
		{text: `gem "pad", "~> #{major}"`, awkward: true},
		{text: `gem "pad", *options`, awkward: true},
	} {
		f := Parse(decoys + c.text + "\n__END__\ngem 'pad' do\n")
		found := f.Named("pad")
		if f.Unclear || len(found) != 1 {
			t.Errorf("%s: unclear is %v, with %d declarations", c.text, f.Unclear, len(found))
			continue
		}
		d := found[0]
		if strings.Join(d.Requirements, "|") != c.requirements || strings.Join(d.Groups, "|") != c.groups ||
			(d.Awkward != "") != c.awkward {
			t.Errorf("%s is read as %+v", c.text, d)
		}
	}
}

func TestWhatIsNotClosedIsUnclear(t *testing.T) {
	deep := `"` + strings.Repeat(`#{"`, 100_000)
	for _, text := range []string{"group :a do\n", "end\n", "gem 'pad\n", "x = <<A\n", "=begin\n", deep} {
		if !Parse(text).Unclear {
			t.Errorf("%.20q is taken for whole", text)
		}
	}
}

func TestUnpinKeepsTheUsersEdits(t *testing.T) {
	const start = "group :a do\n  gem 'pad', '~> 1.0', require: false # why\nend\n"
	for _, to := range []Target{{Version: "1.2", Path: "dir"}, {Version: "1.2", Index: "https://patches.example/"}} {
		for _, c := range []struct{ old, edit, want string }{
			{"false", "'x'", "group :a do\n  gem 'pad', '~> 1.0', require: 'x' # why\nend\n"},
			{"'1.2'", "'>= 2'", "group :a do\n  gem 'pad', '>= 2', require: false # why\nend\n"},
		} {
			f := Parse(start)
			original, pinned := f.Pin(f.Gems()[0], to)
			f = Parse(strings.Replace(f.String(), c.old, c.edit, 1))
			f.Unpin(f.Gems()[0], "1.2", original, pinned)
			if f.String() != c.want {
				t.Errorf("with %s for %s, %+v leaves:\n%s", c.edit, c.old, to, f)
			}
		}
	}
}

// FuzzPin expects any declaration that can be edited to be read back as pinned, and to be restored.
func FuzzPin(f *testing.F) {
	f.Add(decoys + "gem 'pad', '1'\n")
	f.Add("\ufeffsource 'x' do\r\n\tgem('pad',\r\n require: false)\r\nend")
	f.Fuzz(func(t *testing.T, text string) {
		for _, to := range []Target{{Version: "1", Path: "dir"}, {Version: "1", Index: "index"}} {
			file := Parse(text)
			if file.String() != text {
				t.Fatalf("%q is saved as %q", text, file)
			}
			i := slices.IndexFunc(file.Gems(), func(d *Declaration) bool { return d.Awkward+d.OwnSource == "" })
			if i < 0 || file.Unclear || file.Gems()[i].Added {
				return
			}
			original, pinned := file.Pin(file.Gems()[i], to)
			if d := file.Gems()[i]; !d.CanUnpin() || d.Path != to.Path || to.Index != "" && d.Source != to.Index {
				t.Fatalf("%q is pinned as %q", text, file)
			}
			file.Unpin(file.Gems()[i], "1", original, pinned)
			if unix(file.String()) != unix(text) {
				t.Fatalf("%q comes back as %q", text, file)
			}
		}
	})
}
