package calls

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"os"

	// With encoding/base64 the cells would time little but that.
	"github.com/segmentio/asm/base64"
)

// This file times export and import. Each row is a key and a value in base64.

// csvBufferBytes makes the cost of each system call negligible.
const csvBufferBytes = 256 << 10

func (t *trial) export() error { return t.once(t.writeExport) }

func (t *trial) writeExport() error {
	f, err := os.Create(t.path(exportName))
	if err != nil {
		return err
	}
	var entries int64
	var row []byte
	w := bufio.NewWriterSize(f, csvBufferBytes)
	scanErr := t.store.scan(span{}, func(key, value []byte) bool {
		entries++
		row = append(appendBase64(row[:0], key), ',') // Base64 never needs quotes.
		row = append(appendBase64(row, value), '\n')
		_, err = w.Write(row)
		err = t.data.verify(key, value, err)
		return err == nil
	})
	return errors.Join(scanErr, err, w.Flush(), f.Sync(), f.Close(), t.verifyCount(entries))
}

func appendBase64(dst, data []byte) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, base64.StdEncoding.EncodedLen(len(data)))...)
	base64.StdEncoding.Encode(dst[start:], data)
	return dst
}

func (t *trial) importFile() error {
	if err := t.ensure(exportName, t.writeExport); err != nil {
		return err
	}
	return t.withCopy(func(s store) error { return t.once(func() error { return s.load(t.readExport) }) })
}

func (t *trial) readExport(put func(key, value []byte) error) (err error) {
	f, err := os.Open(t.path(exportName))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	rows := csv.NewReader(bufio.NewReaderSize(f, csvBufferBytes))
	rows.FieldsPerRecord, rows.ReuseRecord = 2, true
	for entries := int64(0); ; entries++ {
		row, err := rows.Read()
		if err == io.EOF {
			return t.verifyCount(entries)
		}
		if err != nil {
			return err
		}
		key, keyErr := base64.StdEncoding.DecodeString(row[0])
		value, valueErr := base64.StdEncoding.DecodeString(row[1])
		if err := errors.Join(keyErr, valueErr); err != nil {
			return err
		}
		if err := put(key, value); err != nil {
			return err
		}
	}
}
