package shim

import (
	"debug/dwarf"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"io"
	"slices"
)

// A TimerLayout says where in a P the runtime counts its timers, and the stopped
// ones among them. It moves between versions of Go. The zero value is unknown.
type TimerLayout struct{ Count, Stopped int64 }

// ReadTimerLayout reads the layout from an executable's own debugging information.
func ReadTimerLayout(executable io.ReaderAt) TimerLayout {
	data := debugInfo(executable)
	if data == nil {
		return TimerLayout{}
	}
	for entries := data.Reader(); ; {
		entry, err := entries.Next()
		if entry == nil || err != nil {
			return TimerLayout{}
		}
		if entry.Tag != dwarf.TagStructType || entry.Val(dwarf.AttrName) != "runtime.p" {
			continue
		}
		p, _ := data.Type(entry.Offset)
		timers := field(p, "timers")
		if timers == nil {
			return TimerLayout{}
		}
		count, stopped := field(timers.Type, "len"), field(timers.Type, "zombies")
		if count == nil || stopped == nil || count.Type.Size() != 4 || stopped.Type.Size() != 4 {
			return TimerLayout{}
		}
		return TimerLayout{timers.ByteOffset + count.ByteOffset, timers.ByteOffset + stopped.ByteOffset}
	}
}

func debugInfo(executable io.ReaderAt) (data *dwarf.Data) {
	if f, err := elf.NewFile(executable); err == nil {
		data, _ = f.DWARF()
	} else if f, err := macho.NewFile(executable); err == nil {
		data, _ = f.DWARF()
	} else if f, err := pe.NewFile(executable); err == nil {
		data, _ = f.DWARF()
	}
	return data
}

func field(t dwarf.Type, name string) *dwarf.StructField {
	if named, ok := t.(*dwarf.TypedefType); ok {
		return field(named.Type, name)
	}
	if s, ok := t.(*dwarf.StructType); ok {
		if i := slices.IndexFunc(s.Field, func(f *dwarf.StructField) bool { return f.Name == name }); i >= 0 {
			return s.Field[i]
		}
	}
	return nil
}
