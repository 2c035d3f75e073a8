// Package nocloud writes the ISO that cloud-init's NoCloud datasource reads. It does
// that in memory: the libraries for ISO 9660 stage each file on disk, and user data is secret.
package nocloud

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

const (
	// Size is fixed, so that a later ISO overwrites all of an earlier one.
	Size       = 1 << 20
	sectorSize = 2048
)

// The sectors, after the 16 that ISO 9660 reserves.
const (
	descriptorSector = 16 + iota
	terminatorSector
	littlePathSector
	bigPathSector
	rootSector
	firstFileSector
)

// ISO returns an ISO 9660 image with the label cidata.
func ISO(data providers.BootData) ([]byte, error) {
	image := make([]byte, Size)
	root := directoryRecord("\x00", rootSector, sectorSize, true)
	directory, next := slices.Concat(root, directoryRecord("\x01", rootSector, sectorSize, true)), firstFileSector
	// Linux shows these names in lower case, and without the dot and the version.
	names := []string{"META-DATA.;1", "NETWORK-CONFIG.;1", "USER-DATA.;1"}
	for i, content := range [][]byte{data.Metadata, data.NetworkConfig, data.UserData} {
		if next*sectorSize+len(content) > Size {
			return nil, providers.Invalidf(v1alpha1.ReasonInvalidSpec, "the boot data does not fit in %d bytes. Shorten the group's spec.cloudInit", Size)
		}
		copy(image[next*sectorSize:], content)
		directory = append(directory, directoryRecord(names[i], next, len(content), false)...)
		next += (len(content) + sectorSize - 1) / sectorSize
	}
	copy(image[rootSector*sectorSize:], directory)
	copy(image[littlePathSector*sectorSize:], []byte{1, 0, rootSector, 0, 0, 0, 1, 0})
	copy(image[bigPathSector*sectorSize:], []byte{1, 0, 0, 0, 0, rootSector, 0, 1})
	copy(image[terminatorSector*sectorSize:], "\xffCD001\x01")

	// The offsets are those of the primary volume descriptor, in ECMA-119, section 8.4.
	descriptor := image[descriptorSector*sectorSize:]
	copy(descriptor, fmt.Sprintf("\x01CD001\x01\x00%-32s%-32s", "", "cidata"))
	copy(descriptor[80:], both32(Size/sectorSize))
	copy(descriptor[120:], slices.Concat(both16(1), both16(1), both16(sectorSize), both32(10)))
	descriptor[140], descriptor[151] = littlePathSector, bigPathSector
	copy(descriptor[156:], root)
	descriptor[881] = 1
	return image, nil
}

// directoryRecord follows ECMA-119, section 9.1.
func directoryRecord(name string, sector, size int, isDirectory bool) []byte {
	record := slices.Concat([]byte{0, 0}, both32(sector), both32(size), make([]byte, 10), both16(1), []byte{byte(len(name))}, []byte(name), make([]byte, 1-len(name)%2))
	if record[0] = byte(len(record)); isDirectory {
		record[25] = 2
	}
	return record
}

// both16 and both32 write a number in both byte orders.
func both16(n uint16) []byte {
	return binary.BigEndian.AppendUint16(binary.LittleEndian.AppendUint16(nil, n), n)
}

func both32(n int) []byte {
	return binary.BigEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, uint32(n)), uint32(n))
}
