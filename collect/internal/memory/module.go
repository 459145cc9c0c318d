package memory

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"go/version"
	"sort"
)

// The releases whose runtime/symtab.go these positions were checked against.
const oldestRelease, newestRelease = "go1.24", "go1.27"

// The fields of moduledata.
const (
	moduleHeader    offset = 0 * wordSize
	moduleNames     offset = 1 * wordSize
	moduleUnits     offset = 4 * wordSize
	moduleFiles     offset = 7 * wordSize
	modulePCTables  offset = 10 * wordSize
	moduleFunctions offset = 13 * wordSize
	moduleIndex     offset = 16 * wordSize
	moduleText      offset = 22 * wordSize
	moduleTypes     offset = 37 * wordSize
	// Go 1.27 put three fields before gofunc.
	moduleFuncData, moduleFuncData127 offset = 40 * wordSize, 43 * wordSize

	moduleSize = 44 * wordSize
)

// A module is the tables that the linker leaves for the runtime, which stripping keeps.
type module struct {
	space   *space
	quantum address

	names, units, files, pcTables, functions, text, types, funcData address
	// index has each function's start and the place of its record, then the end of the last.
	index []byte
}

// findModule looks through the program's variables for the runtime's moduledata.
func findModule(s *space, file *elf.File, release string, m machine) (*module, error) {
	const magic, largestHeader = 0xfffffff1, 256
	bias := s.entry - address(file.Entry)
	for i := len(file.Progs) - 1; i >= 0; i-- { // variables come after relocated constants
		segment := file.Progs[i]
		if segment.Type != elf.PT_LOAD || segment.Flags&elf.PF_W == 0 || segment.Filesz < moduleSize {
			continue
		}
		start := (bias + address(segment.Vaddr) + wordSize - 1) &^ (wordSize - 1)
		for data := s.read(start, int(segment.Filesz)-wordSize); len(data) >= moduleSize; data = data[wordSize:] {
			header, names := word(data, moduleHeader), word(data, moduleNames)
			if names <= header || names-header > largestHeader || word(data, moduleNames+wordSize) != word(data, moduleNames+2*wordSize) {
				continue
			}
			count := s.constantWord(header + wordSize)
			if s.constant32(header) == magic && header+s.constantWord(header+4*wordSize) == names && count+1 == word(data, moduleIndex+wordSize) {
				return newModule(s, data, release, m)
			}
		}
	}
	return nil, errors.New("its table of functions was not found")
}

func newModule(s *space, data []byte, release string, m machine) (*module, error) {
	const mostFunctions = 1 << 24
	funcData := moduleFuncData
	if version.Compare(release, "go1.27") >= 0 {
		funcData = moduleFuncData127
	}
	mod := &module{
		space: s, quantum: m.quantum,
		names: word(data, moduleNames), units: word(data, moduleUnits), files: word(data, moduleFiles), pcTables: word(data, modulePCTables),
		functions: word(data, moduleFunctions), text: word(data, moduleText), types: word(data, moduleTypes), funcData: word(data, funcData),
	}
	if entries := word(data, moduleIndex+wordSize); entries > 1 && entries < mostFunctions {
		mod.index = s.read(word(data, moduleIndex), int(entries)*8)
	}
	if mod.index == nil {
		return nil, errors.New("its table of functions cannot be read")
	}
	return mod, nil
}

func (m *module) count() int { return len(m.index)/8 - 1 }

func (m *module) start(i int) address {
	return m.text + address(binary.LittleEndian.Uint32(m.index[8*i:]))
}

// find returns the function around a program counter, or nil.
func (m *module) find(pc address) *function {
	i := sort.Search(m.count()+1, func(i int) bool { return m.start(i) > pc }) - 1
	if i < 0 || i == m.count() {
		return nil
	}
	return m.function(i)
}

// lookUp returns the first function of each name that the program has. The runtime's come early.
func (m *module) lookUp(names ...string) map[string]*function {
	found := map[string]*function{}
	for _, name := range names {
		found[name] = nil
	}
	for i, missing := 0, len(found); i < m.count() && missing > 0; i++ {
		f := m.function(i)
		if old, wanted := found[f.name]; wanted && old == nil {
			found[f.name], missing = f, missing-1
		}
	}
	return found
}

// The fields of _func, whose two lists of tables follow it.
const (
	funcName      offset = 4
	funcFrameSize offset = 16
	funcFile      offset = 20
	funcLine      offset = 24
	funcPCTables  offset = 28
	funcUnit      offset = 32
	funcStartLine offset = 36
	funcKind      offset = 40
	funcFlags     offset = 41
	funcDataCount offset = 43
	funcSize             = 44
)

// A pcTable is a table that a function has for each of its instructions, and a
// dataTable one that it has once. Both are numbered in internal/abi/symtab.go.
type (
	pcTable   int32
	dataTable uint8
)

const (
	stackMapIndex pcTable = 1
	inlineIndex   pcTable = 2
	argLiveIndex  pcTable = 3

	argPointers   dataTable = 0
	localPointers dataTable = 1
	inlineTree    dataTable = 3
	openDefers    dataTable = 4
	argShapes     dataTable = 5
	argLiveness   dataTable = 6
	wrapperTarget dataTable = 7
)

// A functionKind is the runtime's FuncID, whose numbers move between releases.
type functionKind uint8

// A function is one entry of a module.
type function struct {
	*module
	name       string
	entry, end address
	at         address
	record     []byte
}

func (m *module) function(i int) *function {
	f := &function{module: m, entry: m.start(i), end: m.start(i + 1), at: m.functions + address(binary.LittleEndian.Uint32(m.index[8*i+4:]))}
	f.record = m.space.constant(f.at, funcSize)
	f.name = m.name(int32At(f.record, funcName))
	return f
}

func (m *module) name(at int32) string { return m.space.cString(m.names + address(at)) }

func (f *function) kind() functionKind { return functionKind(f.record[funcKind]) }

// value decodes one of the record's tables at a program counter. -1 is none.
func (f *function) value(field offset, pc address) int32 {
	return f.decode(int32At(f.record, field), pc)
}

func (f *function) tableValue(table pcTable, pc address) int32 {
	if int32(table) >= int32At(f.record, funcPCTables) {
		return -1
	}
	return f.decode(int32(f.space.constant32(f.at+funcSize+4*address(table))), pc)
}

// decode reads pairs of a change in the value, zigzag encoded, and the distance for which it holds.
func (f *function) decode(table int32, pc address) int32 {
	if table == 0 {
		return -1
	}
	c, value := f.space.cursor(f.pcTables+address(uint32(table))), int32(-1)
	for reached := f.entry; ; {
		change := uint32(c.uvarint())
		if change == 0 && reached != f.entry {
			return -1
		}
		value += int32(change>>1) ^ -int32(change&1)
		distance := address(c.uvarint()) * f.quantum
		if distance == 0 && change == 0 {
			return -1
		}
		if reached += distance; pc < reached {
			return value
		}
	}
}

// data returns where a table is, or 0.
func (f *function) data(table dataTable) address {
	const none = ^uint32(0)
	if uint8(table) >= f.record[funcDataCount] {
		return 0
	}
	at := f.space.constant32(f.at + funcSize + 4*address(int32At(f.record, funcPCTables)) + 4*address(table))
	if at == none {
		return 0
	}
	return f.funcData + address(at)
}

func (f *function) place(pc address) (file string, line int) {
	number, line32 := f.value(funcFile, pc), f.value(funcLine, pc)
	if number < 0 || line32 < 0 {
		return "?", 0
	}
	return f.space.cString(f.files + address(f.space.constant32(f.units+4*address(int32At(f.record, funcUnit)+number)))), int(line32)
}
