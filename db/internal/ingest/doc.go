// Package ingest commits writes that go straight to tables: an Ingest, and a batch too large for a memtable.
//
//  1. A feed compresses the values on every processor.
//  2. A sorter writes them as sorted runs, at the pace and within the room that all writes share.
//  3. The pipeline gives the runs their sequence numbers, and the tree takes them in one edit.
package ingest
