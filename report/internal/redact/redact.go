// Package redact replaces what names people and machines in a Report.
package redact

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hangreport/hangreport/report/internal/model"
)

// Own is what is known to name the machine that writes the report. Either may be empty.
type Own struct{ Home, Host string }

// Report returns a copy without source, in which each home folder, host name and address has a number in its place.
func Report(r *model.Report, own Own) (*model.Report, error) {
	var c model.Report
	data, err := json.Marshal(r)
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	if err != nil {
		return nil, err
	}
	for i := range c.Findings {
		c.Findings[i].Source = []model.Excerpt{}
	}
	x := &redactor{aliases: map[alias]string{}, counts: map[kind]int{}, hosts: map[string]bool{}}
	if own.Host != "" && own.Host != "localhost" {
		x.hosts[strings.ToLower(own.Host)] = true
	}
	eachString(reflect.ValueOf(&c), x.learn)
	x.compile(own.Home)
	eachString(reflect.ValueOf(&c), x.replace)
	c.Redacted = true
	return &c, nil
}

// eachString passes over what hangreport words itself: values of its own types, and links to the handbook.
func eachString(v reflect.Value, change func(string) string) {
	switch v.Kind() {
	case reflect.Pointer:
		eachString(v.Elem(), change)
	case reflect.Slice:
		for i := range v.Len() {
			eachString(v.Index(i), change)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Name != "Handbook" {
				eachString(value, change)
			}
		}
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() {
			v.SetString(change(v.String()))
		}
	}
}

type kind string

type alias struct {
	kind kind
	name string
}

type redactor struct {
	aliases map[alias]string
	counts  map[kind]int
	// hosts has the names that were seen where only a host can stand. They are replaced wherever they are.
	hosts                map[string]bool
	knownHosts, homePath *regexp.Regexp
}

func (x *redactor) alias(k kind, name string) string {
	key := alias{k, strings.ToLower(name)}
	if x.aliases[key] == "" {
		x.counts[k]++
		x.aliases[key] = fmt.Sprintf("%s-%d", k, x.counts[k])
	}
	return x.aliases[key]
}

var (
	hostInURL = regexp.MustCompile(`(?i)\b[a-z][a-z0-9+]*://(?:[^/@\s]*@)?([a-z][\w.-]*\w)`)
	// An import path goes on with a slash, and is left alone.
	domainName = regexp.MustCompile(`(?i)\b((?:[a-z0-9][a-z0-9-]*\.)+(?:com|net|org|io|dev|cloud|internal|local|lan|corp|svc|test|example))(?:$|[^\w/(.]|\.(?:$|\s|log|txt|gz))`)
	userInURL  = regexp.MustCompile(`://[^/@\s]*@`)
	maybeIP    = regexp.MustCompile(`(?i)[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*(?:\.\d+){0,3}|\d{1,3}(?:\.\d{1,3}){3}`)
)

func (x *redactor) learn(text string) string {
	for _, pattern := range []*regexp.Regexp{hostInURL, domainName} {
		for _, m := range pattern.FindAllStringSubmatch(text, -1) {
			x.hosts[strings.ToLower(m[1])] = true
		}
	}
	return text
}

func (x *redactor) compile(home string) {
	// On Windows a user's name may have spaces.
	homes := `(?i:[/\\]Users[/\\][^/\\\s]+(?: [^/\\\s]+){1,2}[/\\]|[/\\](?:home|Users)[/\\][^/\\\s,;]+)|\B/root\b[/\\]?`
	if home = strings.TrimRight(home, `/\`); len(home) > 2 {
		homes += `|\B` + regexp.QuoteMeta(home) + `\b[/\\]?`
	}
	x.homePath = regexp.MustCompile(homes)
	names := slices.SortedFunc(maps.Keys(x.hosts), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for i := range names {
		names[i] = regexp.QuoteMeta(names[i])
	}
	if len(names) > 0 {
		x.knownHosts = regexp.MustCompile(`(?i)(://)?\b(` + strings.ToValidUTF8(strings.Join(names, "|"), ".") + `)\b(/?)`)
	}
}

func (x *redactor) replace(text string) string {
	text = x.homePath.ReplaceAllStringFunc(userInURL.ReplaceAllString(text, "://"), func(path string) string {
		folder := strings.TrimRight(path, `/\`)
		return "/home/" + x.alias("user", folder[strings.LastIndexAny(folder, `/\`)+1:]) + path[len(folder):]
	})
	if x.knownHosts != nil {
		text = x.knownHosts.ReplaceAllStringFunc(text, func(found string) string {
			m := x.knownHosts.FindStringSubmatch(found)
			if isImport := m[1] == "" && m[3] != "" && slices.Contains(forges, m[2]); isImport {
				return found
			}
			return m[1] + x.alias("host", m[2]) + m[3]
		})
	}
	return maybeIP.ReplaceAllStringFunc(text, func(found string) string {
		candidate := found
		address, err := netip.ParseAddr(candidate)
		if err != nil { // a colon may follow it
			candidate = strings.TrimSuffix(found, ":")
			address, err = netip.ParseAddr(candidate)
		}
		switch {
		case err != nil || address.IsUnspecified():
			return found
		case address.IsLoopback():
			return x.alias("loopback", address.Unmap().String()) + found[len(candidate):]
		}
		return x.alias("address", address.Unmap().String()) + found[len(candidate):]
	})
}

// forges name no machine of the user's where they begin an import path.
var forges = []string{"github.com", "gitlab.com", "golang.org", "google.golang.org", "gopkg.in"}
