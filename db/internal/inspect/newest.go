package inspect

import (
	"context"
	"errors"

	"github.com/sluice/sluice/db/internal/recovery"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

// verifyNewest checks the invariant manifestIsNewest. Where it is broken, the files speak for themselves.
func (s *store) verifyNewest(ctx context.Context) error {
	err := s.judgeLeftovers(ctx)
	if outdated, ok := errors.AsType[*recovery.Outdated](err); ok {
		s.guessed = true
		s.report(wire.Damage{File: outdated.Manifest, Detail: outdated.Detail() + ", though keys deleted since may come back"}, allKeys, true)
		return nil
	}
	if _, unreadable := asDamage(err, ""); unreadable {
		return nil // if the store needs that file, it is reported in its turn
	}
	return err
}

func (s *store) judgeLeftovers(ctx context.Context) error {
	m := s.manifest
	survey, err := s.Survey(ctx, m)
	if err != nil || !s.matched || len(survey.Leftovers) == 0 {
		return err
	}
	last := m.FlushedSeq
	if len(m.Logs) > 0 {
		r := s.Replay(m)
		r.Apply = func(keys.Seq, *batch.Batch) error { return nil }
		r.OnDamage = func(*wire.Damage) error { return nil } // verifyLog reports it
		if err := r.Run(ctx, m.Logs); err != nil {
			return err
		}
		last = r.Last
	}
	if err := s.Judge(ctx, m, survey, last); err != nil {
		return err
	}
	for _, file := range survey.Leftovers {
		if file.InDoubt {
			s.report(wire.Damage{File: file.Path(), Detail: recovery.DoubtAdvice}, allKeys, true)
		}
	}
	return nil
}
