package report_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hangreport/hangreport/report"
)

func ExampleRead() {
	r, err := report.Read(context.Background(), []string{"testdata/forms/two-dumps.log"}, report.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Verdict.Status, r.Findings[0].Kind, r.Findings[0].Location.Function)
	// Output: hung lock-cycle main.(*Shop).Checkout
}

func ExampleCompare() {
	sides := []report.Side{{Name: "calm", Path: "testdata/forms/go127-labels.txt"}, {Name: "peak", Path: "testdata/forms/two-dumps.log"}}
	c, err := report.Compare(context.Background(), sides, report.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Regression, c.Sides[0].Hung, c.Sides[1].Hung)
	// Output: true 0 1
}

func ExampleRedact() {
	r, err := report.Redact(&report.Report{Title: "10.0.0.7 waits for 10.0.0.9, and 10.0.0.9 for /home/ci/lock"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Title)
	// Output: address-1 waits for address-2, and address-2 for /home/user-1/lock
}
