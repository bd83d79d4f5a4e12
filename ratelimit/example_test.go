package ratelimit_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/sluice/sluice/ratelimit"
)

func Example() {
	limiter := ratelimit.New(ratelimit.Budget{BytesPerSec: 180e6, IOPS: 5000}, ratelimit.Config{})
	ctx := ratelimit.WithClass(context.Background(), ratelimit.Compaction)

	data := make([]byte, 1<<20)
	err := limiter.Do(ctx, ratelimit.Request{Bytes: len(data), Write: true}, func() error {
		_, err := io.Discard.Write(data)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}

	stats := limiter.Stats()
	fmt.Println("paced at", stats.Effective)
	fmt.Println(stats.Compaction.WriteBytes, "bytes billed as", stats.Compaction.Ops, "operations")
	// Output:
	// paced at 176400kB/s,4900iops
	// 1048576 bytes billed as 4 operations
}

func ExampleParse() {
	for _, text := range []string{"gp3", "gp3, 6000 IOPS", "180MB/s,16KiB/op", "unlimited"} {
		budget, err := ratelimit.Parse(text)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(budget)
	}
	// Output:
	// 125MiB/s,3000iops
	// 125MiB/s,6000iops
	// 180MB/s,16KiB/op
	// unlimited
}

func ExampleLimiter_Share() {
	volume := ratelimit.New(ratelimit.Budget{IOPS: 3000}, ratelimit.Config{})
	orders, sessions := volume.Share(), volume.Share()
	read := func() error { return nil } // the I/O goes here
	for _, share := range []*ratelimit.Limiter{orders, orders, sessions} {
		if err := share.Do(context.Background(), ratelimit.Request{Bytes: 4096}, read); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(orders.Stats().Total().Ops, sessions.Stats().Total().Ops, volume.Stats().Total().Ops)
	// Output: 2 1 3
}

func ExampleLimiter_Remember() {
	saved := "3000iops" // Learned().String() at the end of the last run
	budget, err := ratelimit.Parse(saved)
	if err != nil {
		log.Fatal(err)
	}
	limiter := ratelimit.New(ratelimit.Budget{}, ratelimit.Config{})
	limiter.Remember(budget)
	fmt.Println(limiter.Stats().Effective.IOPS)
	// Output: 2911
}
