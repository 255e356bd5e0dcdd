package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/stub"
	"github.com/drover-dev/drover/internal/yamlfile"
)

// Limits on a plan.
const (
	maxRows     = 500
	maxAttempts = 100
)

var (
	idPattern       = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)
	servicePattern  = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	placeholder     = regexp.MustCompile(`\{\{(\w+)\}\}`)
	addressUse      = regexp.MustCompile(`\$\{?((?:URL|PORT)_\w+)`)
	driverUse       = regexp.MustCompile(`\$\{?PLAN_DIR\}?"?/([\w./-]+)(?:["'\s;|&)]|$)`)
)

// Parse reads the plan of a folder, and reports every mistake in it with its line.
func Parse(folder Folder) (*Plan, error) {
	root, err := yamlfile.Parse(folder.Plan, folder.Files[folder.Plan])
	if err != nil {
		return nil, err
	}
	p := &Plan{}
	unknown, err := root.Decode(p)
	if err != nil {
		return nil, err
	}
	c := &checker{plan: p, folder: folder, order: root.At("services").Keys(), ids: map[string]bool{}}
	for _, warning := range unknown { // a misspelt key would drop a check without a word
		c.add(errors.New(strings.Replace(warning, " is ignored", "", 1)))
	}
	c.checkPlan(root)
	if len(c.errs) > 0 {
		return nil, errors.Join(c.errs...)
	}
	return p, nil
}

type checker struct {
	plan   *Plan
	folder Folder
	order  []string // of the services
	ids    map[string]bool
	errs   []error
}

func (c *checker) add(err error) {
	if err != nil && len(c.errs) < 20 && !slices.ContainsFunc(c.errs, func(e error) bool { return e.Error() == err.Error() }) {
		c.errs = append(c.errs, err)
	}
}

func (c *checker) need(ok bool, n *yamlfile.Node, format string, args ...any) {
	if !ok {
		c.add(n.Errorf(format, args...))
	}
}

func (c *checker) checkPlan(root *yamlfile.Node) {
	p := c.plan
	c.need((p.Claim.Fixed == "") != (p.Claim.Kept == ""), root.At("claim"), "a plan needs one claim: a sentence, or {kept: a sentence} for a refactoring")
	if p.Issue != "" {
		address, err := url.Parse(p.Issue)
		c.need(err == nil && (address.Scheme == "https" || address.Scheme == "http") && address.User == nil, root.At("issue"),
			"issue must be an http or https address, with no password in it")
	}
	c.shell(p.Setup, root.At("setup"), nil)
	c.add(p.Untouched.Check(root.At("untouched")))
	for _, name := range c.order {
		c.checkService(name, root.At("services", name))
	}
	c.need(len(p.Rows) > 0, root.At("rows"), "a plan needs rows")
	var rows []Row
	for i, template := range p.Rows {
		n := root.At("rows", i)
		if len(rows)+max(1, len(template.Cases)) > maxRows {
			c.add(n.Errorf("a plan may have %d rows, cases included", maxRows))
			break
		}
		for _, row := range c.expand(template, n) {
			c.fill(&row)
			c.checkRow(row, n)
			rows = append(rows, row)
		}
	}
	p.Rows = rows
	for i, gap := range p.Gaps {
		n := root.At("gaps", i)
		c.checkID(gap.ID, n)
		c.need(gap.About != "" && gap.Reason != "", n, "a gap needs about and reason")
		c.add(gap.Untouched.Check(n.At("untouched")))
	}
}

func (c *checker) checkID(id string, n *yamlfile.Node) {
	c.need(idPattern.MatchString(id), n.At("id"), "%.70q is no id; use letters and digits, as in R1", id)
	c.need(!c.ids[id], n.At("id"), "the id %.70s is used twice", id)
	c.ids[id] = true
}

func (c *checker) checkService(name string, n *yamlfile.Node) {
	s := c.plan.Services[name]
	c.need(servicePattern.MatchString(name), n, "a service's name has small letters, digits and hyphens")
	c.need((s.Run == "") != (s.Stub == ""), n, "a service needs either run or stub")
	c.shell(s.Run, n.At("run"), c.order)
	c.variables(s.Env, n.At("env"))
	c.need(s.Ready.HTTP == "" || strings.HasPrefix(s.Ready.HTTP, "/"), n.At("ready", "http"), "http must be a path, such as /healthz")
	_, err := regexp.Compile(s.Ready.Log)
	c.need(err == nil, n.At("ready", "log"), "%v", err)
	if s.Stub != "" {
		s.Stub = filepath.ToSlash(filepath.Clean(s.Stub))
		script, ok := c.folder.Files[s.Stub]
		c.need(ok, n.At("stub"), "the plan's folder has no file %q", s.Stub)
		if ok {
			_, err := stub.Parse(s.Stub, script)
			c.add(err)
		}
	}
	s.Ready.Timeout = cmp.Or(s.Ready.Timeout, 30*time.Second)
	c.plan.Services[name] = s
}

// expand makes a row of each case.
func (c *checker) expand(template Row, n *yamlfile.Node) []Row {
	cases := template.Cases
	if len(cases) == 0 {
		return []Row{template}
	}
	template.Cases = nil
	text, _ := json.Marshal(template)
	rows := make([]Row, len(cases))
	for i, values := range cases {
		filled := placeholder.ReplaceAllFunc(text, func(use []byte) []byte {
			value, ok := values[string(use[2:len(use)-2])]
			c.need(ok, n.At("cases", i), "this case has no value for %s", use)
			quoted, _ := json.Marshal(value)
			return quoted[1 : len(quoted)-1]
		})
		c.add(json.Unmarshal(filled, &rows[i]))
		if rows[i].ID == template.ID {
			rows[i].ID += "." + cmp.Or(values["id"], strconv.Itoa(i+1))
		}
	}
	return rows
}

func (c *checker) fill(r *Row) {
	if r.Expect == "" && c.plan.Claim.Kept != "" {
		r.Expect = Kept
	}
	r.Expect = cmp.Or(r.Expect, Fixed)
	if len(r.Tests) > 0 {
		r.Level = cmp.Or(r.Level, api.LevelUnit)
		return
	}
	r.Level = cmp.Or(r.Level, api.LevelScripted)
	if r.Level == api.LevelLive {
		r.Attempts = cmp.Or(r.Attempts, 1)
	}
	r.MinExercised = cmp.Or(r.MinExercised, 1)
	r.Attempts = cmp.Or(r.Attempts, max(2, r.MinExercised))
	r.Timeout = cmp.Or(r.Timeout, 2*time.Minute)
	if r.Services == nil {
		r.Services = c.order
	}
	r.Services = slices.SortedStableFunc(slices.Values(r.Services), func(a, b string) int {
		return slices.Index(c.order, a) - slices.Index(c.order, b)
	})
	r.Services = slices.Compact(r.Services)
	if b := r.Browser; b != nil {
		b.Width, b.Height = cmp.Or(b.Width, 1280), cmp.Or(b.Height, 800)
		if !slices.ContainsFunc(b.Steps, func(s Step) bool { return s.Shot != "" }) {
			b.Steps = append(b.Steps, Step{Shot: "page"})
		}
	}
}

func (c *checker) checkRow(r Row, n *yamlfile.Node) {
	c.checkID(r.ID, n)
	c.need(c.plan.Claim.Kept == "" || r.Expect == Kept, n.At("expect"), "the claim is that behaviour is kept, so no row can expect fixed")
	if len(r.Tests) > 0 {
		for _, key := range n.Keys() {
			c.need(slices.Contains([]string{"id", "title", "level", "expect", "optional", "covers", "tests", "cases"}, key), n.At(key),
				"a row that names tests cannot have %s", key)
		}
		c.need(!r.NeedsService(), n.At("level"), "a row that names tests is unit or scripted; a %s row needs run and a service", r.Level)
		c.need(!slices.Contains(r.Tests, ""), n.At("tests"), "a test needs a name")
		return
	}
	c.need(r.Run != "" || r.Browser != nil, n, "a row needs tests, run or browser")
	c.shell(r.Run, n.At("run"), r.Services)
	c.variables(r.Env, n.At("env"))
	for _, name := range r.Services {
		c.need(slices.Contains(c.order, name), n.At("services"), "there is no service %q", name)
	}
	c.need(!r.NeedsService() || slices.ContainsFunc(r.Services, func(name string) bool { return c.plan.Services[name].Run != "" }),
		n.At("level"), "a %s row must use a service that runs the side's code; add one under services", r.Level)
	c.need((r.Level == api.LevelLive) == (len(r.Borrows()) > 0), n.At("borrow"), "a live row borrows variables or a sign-in, and no other row may")
	for i, name := range r.Borrow.Env {
		c.need(variablePattern.MatchString(name), n.At("borrow", "env", i), "%q is not the name of a variable", name)
	}
	for _, command := range slices.Sorted(maps.Keys(r.Requires)) {
		c.shell(command, n.At("requires", command), nil)
		_, err := regexp.Compile(r.Requires[command])
		c.need(err == nil, n.At("requires", command), "%v", err)
	}
	c.need(r.Attempts >= 1 && r.Attempts <= maxAttempts, n.At("attempts"), "attempts must be from 1 to %d", maxAttempts)
	c.need(r.MinExercised >= 1 && r.MinExercised <= r.Attempts, n.At("minExercised"), "minExercised must be from 1 to the number of attempts")
	if r.Browser != nil {
		c.checkBrowser(r, n.At("browser"))
	}
	c.checkAssertions(r, n)
}

func (c *checker) checkAssertions(r Row, n *yamlfile.Node) {
	tells := r.After != "" || len(r.Agree)+len(r.Absent.After) > 0
	c.need(tells || r.Expect == Kept && (len(r.Same) > 0 || r.Browser != nil), n, "this row asserts nothing; give it after")
	for _, field := range [][2]string{{"given", r.Given}, {"before", r.Before}, {"after", r.After}} {
		if key, source := field[0], field[1]; source != "" {
			a, err := Compile(source)
			c.need(err == nil, n.At(key), "%s is not valid jq: %v", key, err)
			c.need(err != nil || key != "after" || !a.holdsOnNothing(), n.At(key), "after holds on {}, so it would pass if nothing ran; assert on a value that must be there")
		}
	}
	c.need(len(r.Agree) == 0 || len(slices.Compact(slices.Sorted(slices.Values(r.Agree)))) > 1, n.At("agree"), "agree needs two or more different paths")
	paths := func(n *yamlfile.Node, sources []string) {
		for i, source := range sources {
			_, err := ParsePath(source)
			c.need(err == nil, n.At(i), "%v", err)
		}
	}
	paths(n.At("same"), r.Same)
	paths(n.At("agree"), r.Agree)
	paths(n.At("absent", "before"), r.Absent.Before)
	paths(n.At("absent", "after"), r.Absent.After)
}

func (c *checker) checkBrowser(r Row, n *yamlfile.Node) {
	b := r.Browser
	_, _, ok := r.Page()
	c.need(ok, n.At("url"), "url must start with the address of one of the row's services, as in $URL_APP/")
	c.need(min(b.Width, b.Height) >= 16 && max(b.Width, b.Height) <= 4096, n, "width and height must be from 16 to 4096")
	shots := map[string]bool{}
	for i, step := range b.Steps {
		actions := slices.DeleteFunc([]bool{step.Wait != "", step.Click != "", step.Type != "", len(step.Read) > 0, step.Shot != ""}, func(set bool) bool { return !set })
		c.need(len(actions) == 1, n.At("steps", i), "a step is one of wait, click, type, read and shot")
		c.need(step.Shot == "" || idPattern.MatchString(step.Shot) && !shots[step.Shot], n.At("steps", i), "a shot needs a name of its own, in letters and digits")
		shots[step.Shot] = true
	}
}

// Page returns the service that a browser row visits, and the rest of the address.
func (r Row) Page() (service, path string, ok bool) {
	for _, service := range r.Services {
		name := Variable("URL", service)
		for _, prefix := range []string{"$" + name, "${" + name + "}"} {
			if path, ok := strings.CutPrefix(r.Browser.URL, prefix); ok && (path == "" || path[0] == '/') {
				return service, path, true
			}
		}
	}
	return "", "", false
}

// shell checks a command's syntax, and that the services and drivers that it names exist.
func (c *checker) shell(command string, n *yamlfile.Node, services []string) {
	_, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	c.need(err == nil, n, "this is not a shell command: %v", err)
	for _, use := range addressUse.FindAllStringSubmatch(command, -1) {
		c.need(strings.Contains(command, use[1]+"=") || slices.ContainsFunc(services, func(name string) bool {
			return use[1] == Variable("URL", name) || use[1] == Variable("PORT", name)
		}), n, "$%s is not the address of a service that runs here", use[1])
	}
	for _, use := range driverUse.FindAllStringSubmatch(command, -1) {
		c.need(c.folder.has(use[1]), n, "the plan's folder has no %q; hidden files, links and what may hold a secret are left out of it", use[1])
	}
}

func (c *checker) variables(env map[string]string, n *yamlfile.Node) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		c.need(variablePattern.MatchString(name), n.At(name), "%q is not the name of a variable", name)
	}
}

// Commands lists the shell commands of the plan.
func (p *Plan) Commands() []string {
	all := []string{p.Setup}
	for _, name := range slices.Sorted(maps.Keys(p.Services)) {
		all = append(all, withEnv(p.Services[name].Env, p.Services[name].Run))
	}
	for _, row := range p.Rows {
		all = append(append(all, slices.Sorted(maps.Keys(row.Requires))...), withEnv(row.Env, row.Run))
	}
	return slices.DeleteFunc(all, func(command string) bool { return command == "" })
}

// withEnv shows a command's variables with it, since one such as PATH changes what it does.
func withEnv(env map[string]string, command string) string {
	var line strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if command != "" {
			fmt.Fprintf(&line, "export %s='%s'; ", name, strings.ReplaceAll(env[name], "'", `'\''`))
		}
	}
	return line.String() + command
}
