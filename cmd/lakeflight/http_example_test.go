package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// The page's first three blocks are a server, a call and its answer, in which "..." stands for any string.
func TestHTTPExample(t *testing.T) {
	const address = "127.0.0.1:9090"
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../../docs/http.md"))), 3)
	flags := strings.Fields(strings.NewReplacer("lakeflight serve", "", address, "127.0.0.1:0", "--demo", "trips="+demoTable).Replace(blocks[0][1]))
	web := newUser(t).serve(append(flags, "--log-format", "json")...).logged(t, "serving")["http"].(string)

	curl := exec.Command("sh", "-c", strings.Replace(blocks[1][1], address, web, 1))
	curl.Env, curl.Stderr = append(os.Environ(), "no_proxy=*"), os.Stderr
	want := strings.ReplaceAll(regexp.QuoteMeta(strings.ReplaceAll(blocks[2][1], " ", "")), `\.\.\.`, `[^"]+`)
	if got := must(curl.Output()); !regexp.MustCompile("^" + want + "$").Match(got) {
		t.Errorf("got %s, want %s", got, blocks[2][1])
	}
}
