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
