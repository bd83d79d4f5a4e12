// Package probe measures a volume from the outside: its two budgets, the bytes
// that it bills as one operation, its refill window and its base latency.
//
// Every device has a top speed, so a flat rate alone proves no limit. What
// gives a budget away is that the device can go faster than it is allowed to.
// Under more load than it takes, the requests completed so far look like this:
//
//	refilled once a window      refilled continuously      no limit
//	|        __/                |      _.-'                |     /
//	|     __/                   |  _.-'                    |   /
//	|  __/                      | /                        | /
//	|_/_________ time           |/__________ time          |/________ time
//
// Run overloads the volume with reads three times:
//
//  1. With small requests, which only the IOPS budget can hold back.
//  2. With large ones, which the bandwidth budget holds back.
//  3. With small ones and a few very large ones, within the bandwidth budget.
//     The requests lost against step 1 are the extra operations billed.
//
// RunFull adds six experiments on how the volume behaves around those limits.
package probe
