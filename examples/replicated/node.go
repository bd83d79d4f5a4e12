package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/raftstore"
)

const (
	// networkTimeout bounds one exchange with a peer or a client.
	networkTimeout = 10 * time.Second

	// peerConnections lets heartbeats, appends and a snapshot each keep a connection.
	peerConnections = 3
)

func serverID(node int) raft.ServerID { return raft.ServerID(strconv.Itoa(node)) }

// runNode serves one node until ctx ends or the node fails.
func runNode(ctx context.Context, c config) (err error) {
	storage, err := raftstore.Open(ctx, nodeDir(c, c.node), raftstore.Options{Create: true, Pool: db.NewPool(c.budget, 0)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, storage.Close()) }()
	if err := enrol(ctx, c, storage); err != nil {
		return err
	}

	transport, err := raft.NewTCPTransport(c.raft[c.node-1], nil, peerConnections, networkTimeout, os.Stderr)
	if err != nil {
		return err
	}
	node, err := storage.NewRaft(raftConfig(c), applyCommand, transport)
	if err != nil {
		return errors.Join(err, transport.Close())
	}
	defer func() { err = errors.Join(err, node.Shutdown().Error()) }()

	listener, err := net.Listen("tcp", c.http[c.node-1])
	if err != nil {
		return err
	}
	server := &http.Server{Handler: newHandler(c, node, storage), ReadTimeout: networkTimeout}
	defer func() { err = errors.Join(err, server.Close()) }()
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	log.Printf("node %d (process %d) serves http://%s", c.node, os.Getpid(), listener.Addr())

	select {
	case <-ctx.Done():
		return nil
	case <-storage.Halted():
		return storage.Err()
	case err := <-served:
		return err
	}
}

func raftConfig(c config) *raft.Config {
	rc := raft.DefaultConfig()
	rc.LocalID = serverID(c.node)
	rc.HeartbeatTimeout, rc.ElectionTimeout, rc.LeaderLeaseTimeout = c.electionTimeout, c.electionTimeout, c.electionTimeout
	rc.SnapshotThreshold, rc.TrailingLogs, rc.SnapshotInterval = c.snapshotEntries, c.snapshotEntries, c.snapshotInterval
	rc.LogLevel = "warn"
	return rc
}

// enrol makes a node that has no raft state fit to take part.
func enrol(ctx context.Context, c config, s *raftstore.Storage) error {
	if enrolled, err := raft.HasExistingState(s.Log, s.Log, s.Snapshots); enrolled || err != nil {
		return err
	}
	if !c.bootstrap {
		return awaitCommitWithoutUs(ctx, c)
	}
	var members raft.Configuration
	for i, address := range c.raft {
		members.Servers = append(members.Servers, raft.Server{ID: serverID(i + 1), Address: raft.ServerAddress(address)})
	}
	return raft.BootstrapCluster(raftConfig(c), s.Log, s.Log, s.Snapshots, nil, members)
}

// awaitCommitWithoutUs keeps a wiped node out of elections while it could do harm.
// It has forgotten its votes and the entries it acknowledged, so it could elect a
// node that lacks them. Once the other two have committed an entry by themselves,
// both hold all those entries and agree on the term.
func awaitCommitWithoutUs(ctx context.Context, c config) error {
	log.Printf("node %d has no data and waits for the other two; a new cluster needs -bootstrap", c.node)
	client := &http.Client{Timeout: networkTimeout}
	peer := c.http[c.node%clusterSize] // either will do: both must be up
	for {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("http://%s/barrier", peer), nil)
		if err != nil {
			return err
		}
		if response, err := client.Do(request); err == nil {
			_ = response.Body.Close() // only the status matters
			if response.StatusCode == http.StatusNoContent {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(c.electionTimeout):
		}
	}
}
