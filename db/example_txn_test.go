package db_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sluice/sluice/db"
)

func ExampleOpenInMemory() {
	ctx := context.Background()
	store, err := db.OpenInMemory(db.Options{})
	orExit(err)
	defer func() { orExit(store.Close()) }()

	orExit(store.Put(ctx, []byte("hello"), []byte("world")))
	value, err := store.Get(ctx, []byte("hello"))
	fmt.Println(string(value), err)
	// Output: world <nil>
}

func ExampleDB_Begin() {
	ctx, store, remove := fruitStore()
	defer remove()

	txn, err := store.Begin(ctx)
	orExit(err)
	defer txn.Discard()
	colour, err := txn.Get(ctx, []byte("apple"))
	orExit(err)
	orExit(txn.PutTTL([]byte("offer"), colour, time.Hour))
	fmt.Println(txn.Commit(ctx)) // on db.ErrConflict, begin again
	fmt.Println(txn.Delete([]byte("offer")))
	// Output:
	// <nil>
	// transaction has ended
}

// A change feed: each change appends an event, and any number of followers read on from their last key.
func ExampleDB_Watch_changeFeed() {
	ctx, store, remove := fruitStore()
	defer remove()

	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for _, colour := range []string{"green", "gold"} {
			var b db.Batch
			b.Put([]byte("apple"), []byte(colour))
			b.Append([]byte("feed/"), []byte("apple is "+colour))
			orExit(store.Apply(ctx, &b))
		}
	})

	unread := db.Prefix([]byte("feed/"))
	changed, err := store.Watch(ctx, unread) // before the first scan, so that no write falls between them
	orExit(err)
	for events := 0; ; <-changed {
		orExit(store.Scan(ctx, unread, func(key, event []byte) bool {
			fmt.Println(string(event))
			events++
			unread.Start = append(bytes.Clone(key), 0) // the first key after this one
			return true
		}))
		if events == 2 {
			break
		}
	}
	// Output:
	// apple is green
	// apple is gold
}

// An outbox: a message commits with the change that calls for it, and is deleted once it has been sent.
// After a crash between the two it is sent again, and the receiver knows it by its key.
func ExampleTxn_Append_outbox() {
	ctx, store, remove := fruitStore()
	defer remove()

	errSoldOut := errors.New("sold out")
	sell := func(fruit string) error {
		return store.Update(ctx, func(txn *db.Txn) error {
			if inStock, err := txn.Has(ctx, []byte(fruit)); err != nil || !inStock {
				return cmp.Or(err, errSoldOut)
			}
			return errors.Join(txn.Delete([]byte(fruit)), txn.Append([]byte("outbox/"), []byte("ship the "+fruit)))
		})
	}
	fmt.Println(sell("cherry"), sell("apple"), sell("cherry"))

	outbox := db.Prefix([]byte("outbox/"))
	sent := db.Range{Start: outbox.Start, End: outbox.Start}
	orExit(store.Scan(ctx, outbox, func(key, message []byte) bool {
		fmt.Println("sending:", string(message))
		sent.End = append(bytes.Clone(key), 0)
		return true
	}))
	orExit(store.DeleteRange(ctx, sent.Start, sent.End)) // later messages can only lie beyond it
	// Output:
	// <nil> <nil> sold out
	// sending: ship the cherry
	// sending: ship the apple
}

// A queue: workers take the first job in a transaction, so each job goes to one of them.
func ExampleBatch_Append_queue() {
	ctx, store, remove := fruitStore()
	defer remove()

	head := db.Prefix([]byte("jobs/"))
	head.Limit = 1
	take := func(ctx context.Context) (job []byte, err error) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		added, err := store.Watch(ctx, db.Prefix([]byte("jobs/")))
		for err == nil || errors.Is(err, db.ErrConflict) {
			job = nil
			err = store.Update(ctx, func(txn *db.Txn) error {
				return txn.Scan(ctx, head, func(key, value []byte) bool {
					job = bytes.Clone(value)
					return txn.Delete(key) == nil // an error also fails the commit
				})
			})
			if err == nil && job != nil {
				return job, nil
			} else if err == nil {
				<-added // if it has closed, the next Update says why
			}
		}
		return nil, err
	}

	var b db.Batch
	b.Append([]byte("jobs/"), []byte("wash"))
	b.Append([]byte("jobs/"), []byte("peel"))
	orExit(store.Apply(ctx, &b))
	for range 2 {
		job, err := take(ctx)
		fmt.Println(string(job), err)
	}
	briefly, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	_, err := take(briefly)
	fmt.Println(err)
	// Output:
	// wash <nil>
	// peel <nil>
	// context deadline exceeded
}
