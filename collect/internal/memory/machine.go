package memory

import (
	"debug/elf"
	"encoding/binary"
)

// A machine is what differs between architectures.
type machine struct {
	// quantum is the unit of a program counter in the runtime's tables.
	quantum address
	// linkRegister says that a call leaves its return address in a register, which
	// the callee saves at the bottom of its frame.
	linkRegister bool
	// operands returns every address that some code may refer to, and others besides.
	operands func(code []byte, at address) []operand
}

// An operand is an address that an instruction refers to.
type operand struct{ instruction, target address }

var machines = map[elf.Machine]machine{
	elf.EM_X86_64:  {quantum: 1, operands: amd64Operands},
	elf.EM_AARCH64: {quantum: 4, linkRegister: true, operands: arm64Operands},
}

// amd64Operands takes each byte that could select RIP-relative addressing to do so.
func amd64Operands(code []byte, at address) (operands []operand) {
	const modRM, ripRelative = 0xc7, 0x05
	for i := 1; i+5 <= len(code); i++ {
		if code[i]&modRM == ripRelative {
			operands = append(operands, operand{at + address(i), at + address(i+5) + address(int32At(code, offset(i+1)))})
		}
	}
	return operands
}

// arm64Operands pairs each ADRP with the ADD, load or store that follows it.
func arm64Operands(code []byte, at address) (operands []operand) {
	for i := 0; i+8 <= len(code); i += 4 {
		first, second := binary.LittleEndian.Uint32(code[i:]), binary.LittleEndian.Uint32(code[i+4:])
		if first&0x9f000000 != 0x90000000 {
			continue
		}
		pages := int32((first>>5&0x7ffff<<2|first>>29&3)<<11) >> 11
		low := address(second >> 10 & 0xfff)
		if isLoadOrStore := second&0x3b000000 == 0x39000000; isLoadOrStore {
			low <<= second >> 30
		}
		operands = append(operands, operand{at + address(i), (at+address(i))&^0xfff + address(pages)<<12 + low})
	}
	return operands
}
