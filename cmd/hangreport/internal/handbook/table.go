package handbook

import (
	"slices"

	"github.com/hangreport/hangreport/cmd/hangreport/internal/scenario"
)

// A TableName is what a marked region calls a table.
type TableName string

// A Table is figures of several sides, ready to print.
type Table struct {
	Name    TableName  `json:"name"`
	Title   string     `json:"title"`
	Note    string     `json:"note"`
	Columns []Column   `json:"columns"`
	Rows    [][]string `json:"rows"`
}

// A Column heads the cells of one kind.
type Column struct {
	Title string   `json:"title"`
	Kind  CellKind `json:"kind"`
}

// A CellKind says how a cell is set.
type CellKind string

const (
	textCell   CellKind = "text"
	codeCell   CellKind = "code"
	numberCell CellKind = "number"
)

func numberColumns(titles ...string) (columns []Column) {
	for _, title := range titles {
		columns = append(columns, Column{title, numberCell})
	}
	return columns
}

var armColumn = Column{"Arm", textCell}

type tableMaker struct {
	name TableName
	pass scenario.Pass
	make func([]sideReport) Table
}

// tableMakers is every table, in the order of a page.
var tableMakers = []tableMaker{
	{"counts", scenario.Timing, countsTable},
	{"printed", scenario.Timing, printedTable},
	{"lateness", scenario.Timing, latenessTable},
	{"latencies", scenario.Timing, latenciesTable},
	{"groups", scenario.Timing, groupsTable},
	{"schedtrace", scenario.Timing, schedtraceTable},
	{"kernel-waits", scenario.Kernel, kernelWaitsTable},
	{"calls", scenario.Kernel, callsTable},
	{"longest-calls", scenario.Kernel, longestCallsTable},
}

// tables returns those of one pass that have a row.
func (sides Sides) tables(pass scenario.Pass) []Table {
	tables := []Table{}
	for _, maker := range tableMakers {
		if maker.pass != pass {
			continue
		}
		if t := maker.make(sides.from(pass)); len(t.Rows) > 0 {
			t.Name = maker.name
			if len(sides) == 1 {
				t.dropColumn(slices.Index(t.Columns, armColumn))
			}
			tables = append(tables, t)
		}
	}
	return tables
}

func (t *Table) dropColumn(i int) {
	if i < 0 {
		return
	}
	t.Columns = slices.Delete(t.Columns, i, i+1)
	for n, row := range t.Rows {
		t.Rows[n] = slices.Delete(row, i, i+1)
	}
}

// addGroup adds rows that share their first cell, which only the first of them shows.
func (t *Table) addGroup(head string, rows [][]string) {
	for _, row := range rows {
		t.Rows, head = append(t.Rows, append([]string{head}, row...)), ""
	}
}

// addAcross adds a row with a cell for each side, unless none has anything to show.
func (t *Table) addAcross(head string, sides []sideReport, cell func(sideReport) string) {
	row := []string{head}
	for _, side := range sides {
		row = append(row, cell(side))
	}
	if slices.ContainsFunc(row[1:], func(text string) bool { return text != "" }) {
		t.Rows = append(t.Rows, row)
	}
}

func columnsAcross(head Column, sides []sideReport, kind CellKind) []Column {
	columns := []Column{head}
	for _, side := range sides {
		columns = append(columns, Column{side.Name, kind})
	}
	return columns
}
