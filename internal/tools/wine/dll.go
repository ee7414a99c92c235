package main

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
)

// The layout of the library: its headers, and one section with the exports.
const (
	fileAlignment  = 0x200
	sectionAddress = 0x1000
	dosHeaderSize  = 0x40
)

// exports is IMAGE_EXPORT_DIRECTORY, followed by its three tables of one entry
// and the strings that they point at.
type exports struct {
	_                                         [3]uint32
	Name, Base                                uint32
	NumberOfFunctions, NumberOfNames          uint32
	Functions, Names, NameOrdinals            uint32
	FunctionEntry, NameEntry, OrdinalEntry    uint32
	LibraryText, FunctionText, ForwardingText [64]byte
}

// forwarder returns a DLL without code, whose one function is another library's.
// Writing it here spares the tests a C compiler for Windows.
func forwarder(library, function, target string) ([]byte, error) {
	const tables, texts = sectionAddress + 40, sectionAddress + 52
	section := exports{
		Name: texts, Base: 1, NumberOfFunctions: 1, NumberOfNames: 1,
		Functions: tables, Names: tables + 4, NameOrdinals: tables + 8,
		// An address inside the directory marks a function as forwarded.
		NameEntry: texts + 64, FunctionEntry: texts + 128,
	}
	copy(section.LibraryText[:], library)
	copy(section.FunctionText[:], function)
	copy(section.ForwardingText[:], target)
	size := uint32(binary.Size(section))

	optional := pe.OptionalHeader64{
		Magic: 0x20b, ImageBase: 0x180000000, SectionAlignment: sectionAddress, FileAlignment: fileAlignment,
		MajorOperatingSystemVersion: 6, MajorSubsystemVersion: 6, Subsystem: pe.IMAGE_SUBSYSTEM_WINDOWS_CUI,
		SizeOfImage: 2 * sectionAddress, SizeOfHeaders: fileAlignment, NumberOfRvaAndSizes: 16,
		DllCharacteristics: pe.IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE | pe.IMAGE_DLLCHARACTERISTICS_NX_COMPAT,
	}
	directory := pe.DataDirectory{VirtualAddress: sectionAddress, Size: size}
	optional.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_EXPORT] = directory

	image := make([]byte, 2*fileAlignment)
	copy(image, "MZ")
	image[dosHeaderSize-4] = dosHeaderSize // where the next header is
	var headers bytes.Buffer
	for _, part := range []any{
		[]byte("PE\x00\x00"),
		pe.FileHeader{
			Machine: pe.IMAGE_FILE_MACHINE_AMD64, NumberOfSections: 1,
			SizeOfOptionalHeader: uint16(binary.Size(optional)),
			Characteristics:      pe.IMAGE_FILE_EXECUTABLE_IMAGE | pe.IMAGE_FILE_DLL,
		},
		optional,
		pe.SectionHeader32{
			Name: [8]byte{'.', 'e', 'd', 'a', 't', 'a'}, VirtualSize: size, VirtualAddress: sectionAddress,
			SizeOfRawData: fileAlignment, PointerToRawData: fileAlignment,
			Characteristics: pe.IMAGE_SCN_CNT_INITIALIZED_DATA | pe.IMAGE_SCN_MEM_READ,
		},
	} {
		if err := binary.Write(&headers, binary.LittleEndian, part); err != nil {
			return nil, err
		}
	}
	copy(image[dosHeaderSize:], headers.Bytes())
	_, err := binary.Encode(image[fileAlignment:], binary.LittleEndian, section)
	return image, err
}
