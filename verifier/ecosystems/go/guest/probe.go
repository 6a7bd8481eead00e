// This file is compiled into the package testing, whose functions call the hooks below (see probe.py).
//
// It tells the driver what each test does over a pipe of its own, so nothing that a test prints can pass for a result.
// A message is one line: a word, and then fields in hexadecimal. The hooks do nothing in a process that a test starts.
// They import only what the package testing imports anyway.

package testing

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

const (
	exfMaxFrames     = 40
	exfMaxTextBytes  = 4000
	exfMaxFailures   = 20 // of one test
	exfMissingStatus = 3
)

type exfTest struct {
	lastLog  string
	failures int
}

var exf struct {
	sync.Mutex
	channel    int             // 0 if there is no driver
	wanted     map[string]bool // "NAME N" for the Nth top-level function of that name
	leftOut    map[string]bool // subtests that ended an earlier process
	watched    map[*common]*exfTest
	inRun      bool
	activeTops int // tests can run tests of their own, as with RunTests. Those are not the package's
}

func init() {
	const variable = "EXF_GO_PROBE"
	content, err := os.ReadFile(os.Getenv(variable))
	os.Unsetenv(variable)
	if err != nil {
		return
	}
	exf.wanted = map[string]bool{}
	exf.leftOut = map[string]bool{}
	exf.watched = map[*common]*exfTest{}
	for _, line := range strings.Split(string(content), "\n") {
		kind, value, _ := strings.Cut(line, " ")
		switch kind {
		case "channel":
			exf.channel, _ = strconv.Atoi(value)
			syscall.CloseOnExec(exf.channel)
		case "run":
			exf.wanted[value] = true
		case "leave-out":
			exf.leftOut[value] = true
		}
	}
}

func exfSend(kind string, fields ...string) {
	if exf.channel == 0 {
		return
	}
	line := []byte(kind)
	for _, field := range fields {
		line = append(line, fmt.Sprintf(" %x", field)...)
	}
	line = append(line, '\n')
	exf.Lock()
	defer exf.Unlock()
	for len(line) > 0 {
		count, err := syscall.Write(exf.channel, line)
		if err == nil {
			line = line[count:]
		} else if err != syscall.EINTR {
			return
		}
	}
}

// exfRun keeps only the wanted functions, and returns what to call when they have run.
func exfRun(m *M) func() {
	if exf.channel == 0 || exf.inRun {
		return func() {}
	}
	var names []string
	seen := map[string]int{}
	keep := func(name string) bool {
		seen[name]++
		isWanted := exf.wanted[name+" "+strconv.Itoa(seen[name])]
		if isWanted {
			names = append(names, name)
		}
		return isWanted
	}
	if m.numRun == 0 {
		m.tests = exfKept(m.tests, func(each InternalTest) bool { return keep(each.Name) })
		m.fuzzTargets = exfKept(m.fuzzTargets, func(each InternalFuzzTarget) bool { return keep(each.Name) })
		m.examples = exfKept(m.examples, func(each InternalExample) bool { return keep(each.Name) })
	}
	exfSend("begin", names...)
	exf.inRun = true
	return func() { exf.inRun = false }
}

// exfEnd notes that every test, fuzz target and example has run. A deferred call would also follow a panic.
func exfEnd() {
	exfSend("end")
}

func exfKept[Item any](items []Item, keep func(Item) bool) (kept []Item) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func exfWatched(c *common) *exfTest {
	exf.Lock()
	defer exf.Unlock()
	return exf.watched[c]
}

// exfHasOwnName is false for the root of all tests, and for the T that synctest makes within a test.
func exfHasOwnName(c *common) bool {
	return c.parent != nil && c.name != c.parent.name
}

// exfStart notes that a test, a fuzz target or the root of all tests starts.
func exfStart(c *common, isFuzzTarget bool) {
	if exf.channel == 0 {
		return
	}
	isTop := c.parent == nil || isFuzzTarget
	exf.Lock()
	isWatched := exf.watched[c.parent] != nil
	if isTop {
		isWatched = exf.inRun && exf.activeTops == 0
	}
	if isWatched {
		exf.watched[c] = &exfTest{}
		if isTop {
			exf.activeTops++
		}
	}
	exf.Unlock()
	if isWatched && exfHasOwnName(c) {
		exfSend("start", c.name, c.parent.name)
	}
}

func exfFinish(c *common, isFuzzTarget bool) {
	test := exfWatched(c)
	if test == nil {
		return
	}
	outcome := "passed"
	if c.Failed() {
		outcome = "failed"
	} else if c.Skipped() {
		outcome = "skipped"
	}
	exf.Lock()
	note := test.lastLog
	if c.parent == nil || isFuzzTarget {
		exf.activeTops--
	}
	exf.Unlock()
	if exfHasOwnName(c) {
		exfSend("finish", c.name, outcome, note)
	}
}

// exfPause notes that a parallel test waits for its turn, and returns what to call when it goes on.
func exfPause(c *common) func() {
	if exfWatched(c) == nil {
		return func() {}
	}
	exfSend("pause", c.name)
	return func() { exfSend("resume", c.name) }
}

func exfLog(c *common, text string) {
	if test := exfWatched(c); test != nil {
		exf.Lock()
		test.lastLog = exfShort(text)
		exf.Unlock()
	}
}

func exfFail(c *common) {
	test := exfWatched(c)
	if test == nil || c.parent == nil {
		return
	}
	frames := exfCallers() // the first is Fail
	inTesting := 0
	for inTesting < len(frames) && strings.HasPrefix(frames[inTesting].Function, "testing.") {
		inTesting++
	}
	// Fail calls itself for the parent, which the driver works out for itself.
	if inTesting > 1 && frames[1].Function == frames[0].Function {
		return
	}
	exf.Lock()
	test.failures++
	message, count := test.lastLog, test.failures
	exf.Unlock()
	if count > exfMaxFailures {
		return
	}
	if inTesting < len(frames) {
		c.mu.Lock()
		aboveHelpers := c.frameSkip(inTesting + 1)
		c.mu.Unlock()
		frames = append([]runtime.Frame{aboveHelpers}, frames...)
	}
	exfSendFailure("fail", c.name, message, frames)
}

func exfPanic(c *common, value any) {
	if exfWatched(c) != nil && c.parent != nil {
		exfSendFailure("panic", c.name, fmt.Sprint(value), exfCallers())
	}
}

func exfStartExample(name string) {
	if exf.inRun {
		exfSend("start", name, "")
	}
}

func exfFinishExample(example *InternalExample, printed string, finished bool, recovered any, passed *bool) {
	if !exf.inRun {
		return
	}
	if recovered != nil || !finished {
		exfSendFailure("panic", example.Name, fmt.Sprint(recovered), exfCallers())
	} else if *passed {
		exfSend("finish", example.Name, "passed", "")
	} else {
		exfSendFailure("fail", example.Name, fmt.Sprintf("it printed %q, not %q", printed, example.Output), nil)
		exfSend("finish", example.Name, "failed", "")
	}
}

// ExfMissing is called in place of test code that does not compile without the name. It exits, since a test could
// recover from a panic. In a process that a test started, it leaves the name in a file for the driver.
func ExfMissing(name, file string) any {
	if exf.channel == 0 {
		os.WriteFile(file, []byte(name), 0o644)
	}
	exfSend("missing", name)
	syscall.Exit(exfMissingStatus)
	return nil
}

func exfSendFailure(kind, test, message string, frames []runtime.Frame) {
	fields := []string{test, exfShort(message)}
	for _, frame := range frames {
		fields = append(fields, frame.File, strconv.Itoa(frame.Line), frame.Function)
	}
	exfSend(kind, fields...)
}

// exfCallers returns the frames above the hook that calls it, innermost first.
func exfCallers() (found []runtime.Frame) {
	var counters [exfMaxFrames]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(3, counters[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		found = append(found, frame)
	}
	return found
}

func exfShort(text string) string {
	if len(text) > exfMaxTextBytes {
		return text[:exfMaxTextBytes]
	}
	return text
}
