package agent

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// ErrLineTooLong means that an agent wrote a line of more than MaxLineBytes.
var ErrLineTooLong = fmt.Errorf("the agent wrote a line longer than the limit of %d MiB", MaxLineBytes>>20)

// ReadLines calls handle with each line of r that is not blank, less the space around it, until r ends. The bytes are
// valid only during the call. The memory that a long line takes is given up after it.
func ReadLines(r io.Reader, handle func(line []byte)) error {
	reader := bufio.NewReaderSize(r, 64<<10)
	for {
		line, err := reader.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			line, err = readLongLine(reader, line)
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			handle(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// readLongLine reads the rest of a line whose start has filled the reader's buffer.
func readLongLine(reader *bufio.Reader, start []byte) ([]byte, error) {
	parts, size := [][]byte{bytes.Clone(start)}, len(start)
	for {
		part, err := reader.ReadSlice('\n')
		if size += len(bytes.TrimSuffix(part, []byte("\n"))); size > MaxLineBytes {
			return nil, ErrLineTooLong
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.Join(append(parts, part), nil), err
		}
		parts = append(parts, bytes.Clone(part))
	}
}
