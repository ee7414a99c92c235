package main

import "slices"

// skipped stands in for a call that returns an error.
const skipped = "error(nil)"

func mutants() []mutant { return slices.Concat(syncs(), orderings(), checksums(), preconditions()) }

func syncs() []mutant {
	return []mutant{
		{"sync: staged files", "txn/stage.go", "files[i].Sync()", skipped},
		{"sync: images", "txn/journal.go", "err = f.Sync()", "err = nil"},
		{
			"sync: the images' directory", "txn/commit.go",
			"c.fsys.SyncDir(filepath.Dir(c.imagesPath(c.t, secret)))",
			skipped,
		},
		{
			"sync: the state directory", "txn/commit.go",
			"dirs = append(dirs, dir)\n",
			"if dir != c.dir { dirs = append(dirs, dir) }\n",
		},
		{
			"sync: the state directory's parents", "txn/commit.go",
			"return c.syncDirs(dirs)",
			"return c.fsys.SyncDir(c.dir)",
		},
		{"sync: change records", "txn/commit.go", "{c.log.Sync, ", "{"},
		{"sync: the commit record", "txn/commit.go", "err := c.log.Sync();", "err := error(nil);"},
		{"sync: a phase's directories", "txn/apply.go", "return s.syncDirs(dirs)", "return nil"},
		{"sync: a directory's mode", "txn/apply.go", "dirs = append(dirs, m.path)", ""},
		{
			"sync: what a killed run had renamed", "txn/apply.go",
			"moves = append(moves, m)\n\t\t}",
			"moves = append(moves, m)\n} else { continue }",
		},
		{"sync: staging directories", "txn/commit.go", "c.syncDirs(c.beside)", skipped},
		{"sync: swept directories", "txn/stage.go", "return s.syncDirs(list)", "return nil"},
		{"sync: the done record", "txn/commit.go", "nil)), log.Close())", "nil)))"},
		{"sync: a killed run's done record", "txn/recover.go", "err := log.Close();", "_ = log;"},
		{"sync: the removal of secrets", "txn/journal.go", "return s.fsys.SyncDir(s.dir)", "return nil"},
		{"sync: the log before a replay", "txn/recover.go", "err := log.Sync();", "err := error(nil);"},
		{"sync: what Force saves", "txn/recover.go", "dirs = append(dirs, s.dir, s.own(savedDir))", ""},
		{"sync: directories that Force makes", "txn/recover.go", "dirs = append(dirs, filepath.Dir(dir))", "_ = dir"},
		{"sync: the archive's directory", "txn/checkpoint.go", "s.fsys.SyncDir(s.dir)", skipped},
		{
			"sync: the archive's batch", "txn/archive.go",
			"return batch.Commit(pebble.Sync)\n}\n\n// drop",
			"return batch.Commit(pebble.NoSync)\n}\n\n// drop",
		},
		{
			"sync: Pebble's new files", "txn/pebble.go",
			"err = p.disk.SyncDir(filepath.Dir(name))",
			"_ = filepath.Dir(name)",
		},
		{"sync: the names that hold moved files", "txn/carry.go", "c.fsys.SyncDir(c.own(pendingDir))", skipped},
		{"sync: a moved file's contents", "txn/carry.go", "c.fsys.SyncFile(held[i])", skipped},
		{"sync: new names before old ones go", "txn/apply.go", "s.syncDirs(slices.Clone(dirs))", skipped},
		{
			"sync: a killed run's chmod", "txn/inspect.go",
			"m.differs() || m.to.carry != nil && m.to.carry.chmodded",
			"m.differs()",
		},
		{"sync: a forgotten archive", "txn/checkpoint.go", "s.syncDirs([]string{s.dir})", skipped},
		{
			"sync: the log's directory", "wal/wal.go",
			"[]string{l.dir, filepath.Dir(l.dir)}",
			"[]string{filepath.Dir(l.dir)}",
		},
		{"sync: the log's parent", "wal/wal.go", "[]string{l.dir, filepath.Dir(l.dir)}", "[]string{l.dir}"},
		{"sync: a cleared log", "wal/wal.go", "return fsys.SyncDir(dir)", "return nil"},
		{"sync: a cut tail", "wal/wal.go", "err := l.Sync();", "err := error(nil);"},
		{"sync: retried after failing", "wal/wal.go", "\tl.err = err\n", ""},
		{"sync: trusted after another's failed", "wal/wal.go", "err == nil && c.size > 0", "false"},
	}
}

func orderings() []mutant {
	return []mutant{
		{
			"order: one phase for all", "txn/apply.go",
			"byPhase[m.phase] = append(byPhase[m.phase], m)",
			"byPhase[0] = append(byPhase[0], m)",
		},
		{"order: rollback not reversed", "txn/apply.go", "slices.Reverse(phases)", ""},
		{"order: undo not reversed", "txn/undo.go", "phase: -max(", "phase: max("},
		{"order: directory made late", "txn/changes.go", "dir.phase = min(dir.phase, c.phase)", ""},
		{"order: directory removed early", "txn/changes.go", "dir.phase = max(dir.phase, c.phase)", ""},
		{
			"order: apply before commit", "txn/commit.go",
			"err := c.decide()\n\tif err == nil {\n\t\terr = s.apply(c.moves, false)",
			"err := s.apply(c.moves, false)\nif err == nil {\nerr = c.decide()",
		},
		{
			"order: staged in the project before logged", "txn/commit.go",
			"} else if err = c.round(jobs...); err == nil {",
			"} else if err = stage(); err == nil {\nstage = func() error { return c.round(jobs...) }",
		},
		{"order: undoing without an abort record", "txn/recover.go", "undo && !t.aborting", "false"},
		{
			"order: log cleared before archived", "txn/checkpoint.go",
			"if err := a.add(runs); err != nil {\n\t\treturn err\n\t}\n\treturn wal.Clear(s.base, s.own(logDir))",
			"return errors.Join(wal.Clear(s.base, s.own(logDir)), a.add(runs))",
		},
		{
			"order: old names go first", "txn/apply.go",
			"early, late := putOffRemovals(moves)",
			"early, late := moves, []*move(nil)",
		},
		{
			"order: moved without being held", "txn/carry.go",
			"holder = s.own(pendingDir, heldPrefix+strconv.Itoa(i))",
			"_ = strconv.Itoa(i)",
		},
		{"order: witness removed first", "txn/journal.go", "isWitness); i >= 0", "isWitness); i < -1"},
		{"order: closed before flushed", "txn/pebble.go", "return a.db.Flush()", "return nil"},
		{"order: changed before announced", "txn/commit.go", "c.announce(c.t)", skipped},
		{
			"order: generation read after the wait", "txn/snapshot.go",
			"return g, err",
			"_ = g\nreturn r.generation(), err",
		},
		{
			"order: images freed last", "txn/checkpoint.go",
			"if err := s.dropImages(idsOf(found.kept)); err != nil {",
			"defer func() { if err == nil { _ = s.dropImages(idsOf(found.kept)) } }()\nif err != nil {",
		},
		{
			"order: archive deleted in place", "txn/checkpoint.go",
			"s.fsys.Rename(s.own(historyDir), s.own(draftDir))",
			"s.removeTree(s.own(historyDir))",
		},
		{
			"order: archive made in place", "txn/pebble.go",
			"return s.fsys.Rename(s.own(draftDir), s.own(historyDir))",
			"return errors.Join(s.mkPrivate(historyDir), s.withPebble(s.own(historyDir), &pebble.Options{}, " +
				"func(archive) error { return nil }))",
		},
	}
}

func checksums() []mutant {
	return []mutant{
		{"checksum: record", "wal/frame.go", " || h.sum != checksum(entry[headerSize:])", ""},
		{"checksum: header", "wal/frame.go", "binary.LittleEndian.Uint32(data[24:]) != checksum(data[:24])", "false"},
		{"checksum: record index", "wal/frame.go", "h.index != uint64(len(c.records)+1) || ", ""},
		{
			"checksum: damage taken for a torn tail", "wal/frame.go",
			"ok && h.synced >= index",
			"ok && h.synced >= index && false",
		},
		{"checksum: torn tail taken for damage", "wal/frame.go", "ok && h.synced >= index", "ok && h.index >= index"},
		{"checksum: commit digest", "txn/record.go", "!t.covers(run[:i])", "i < 0"},
		{"checksum: images", "txn/state.go", "err == nil && sum != c.hash", "err == nil && sum != c.hash && false"},
		{"checksum: commit witness", "txn/recover.go", "ok && validID(id) && !hasCommit(runs, id)", "ok && id == \"\""},
	}
}

func preconditions() []mutant {
	return []mutant{
		{"check: the lock", "txn/store.go", "err = s.lock(ctx);", "err = nil;"},
		{"check: the lock file is in place", "txn/lock.go", "lock == nil || lock.InPlace()", "true"},
		{"check: the lock is still ours", "txn/store.go", "s.cantWrite == nil && !s.stillLocked()", "false"},
		{"check: replaced files", "txn/edit.go", "tx.saw(path, old.sighting())", skipped},
		{"check: attributes of replaced files", "txn/isolation.go", "attrs == edit.old.Attrs", "attrs == attrs"},
		{"check: contents and listings", "txn/isolation.go", "s.hash == t.hash", "true"},
		{"check: modes", "txn/isolation.go", "s.mode == t.mode", "true"},
		{"check: sizes and times", "txn/isolation.go", "s.size == t.size && s.modTime == t.modTime", "true"},
		{"check: links that were followed", "txn/isolation.go", " && s.target == t.target", ""},
		{
			"check: absences", "txn/isolation.go",
			"if now.kind != seen.kind {",
			"if now.kind != seen.kind {\nreturn seen.kind == absent, nil",
		},
		{"check: what was listed", "txn/tx.go", "facets: contentsSeen, hash", "hash"},
		{"check: reads that contradict", "txn/isolation.go", "!before.agrees(s)", "false"},
		{
			"check: contradictions passed over", "txn/tx.go",
			"stale != nil && !errors.Is(err, ErrChanged)",
			"stale != nil && false",
		},
		{"check: updates without edits", "txn/store.go", `tx.check("")`, "nil"},
		{"check: a snapshot's start", "txn/snapshot.go", "calm || err != nil", "true || calm"},
		{
			"check: a snapshot's end", "txn/snapshot.go",
			"calm && s.generation() == before",
			"calm || s.generation() == before",
		},
		{"check: a live writer", "txn/commit.go", "defer s.lockIfAble(ctx, busyFile)()", ""},
		{"check: the holder is the file", "txn/commit.go", "err := c.checkHeld();", "err := error(nil);"},
		{"check: traces", "txn/inspect.go", "|| in.findsTrace()", "|| in != nil"},
		{"check: a moved file with nowhere to go", "txn/inspect.go", "in.left[from] = fine", ""},
		{
			"check: a moved file with no name left", "txn/inspect.go",
			"r.toSave = append(r.toSave, in.stranded()...)",
			"",
		},
		{"check: an edited file that moves", "txn/inspect.go", "ok && !held.holds(*m.to)", "ok && !held.holds(held)"},
		{"check: hard links before a chmod", "txn/carry.go", "return s.fsys.Private(m.path)", "return true, nil"},
		{"check: the archive before the log moves", "txn/checkpoint.go", "err := a.verify();", "err := error(nil);"},
		{"check: cancellation", "txn/commit.go", "return context.Cause(ctx)", "return nil"},
		{
			"check: replay needs a commit", "txn/record.go",
			"t.committed = t.committed || typ == recCommit",
			"t.committed = t.committed || typ == recCommit || i == len(run)-1",
		},
		{"check: foreign edits", "txn/inspect.go", "!m.at.holds(m.old) && !m.at.holds(m.new) &&", "false &&"},
		{"check: what foreign files point at", "txn/inspect.go", "m.phase < keepBefore &&", "false &&"},
		{"check: groups dropped whole", "txn/inspect.go", "dropped[m.group] && !isLeft", "false && !isLeft"},
		{
			"check: links in place of directories", "txn/survey.go",
			"k, _, err = s.look(parent, path)",
			"_, k, err = s.resolve(s.look, path, true)",
		},
		{
			"check: targets of a shipped journal", "txn/journal.go",
			"err := s.checkTarget(c.name);",
			"err := error(nil);",
		},
		{"check: proof of authorship", "txn/journal.go", "stamp == t.stamp", "true"},
		{"check: links in the state directory", "txn/journal.go", "k != regular && k != directory", "k == absent"},
		{"check: archived once", "txn/archive.go", "known == nil && err == nil", "len(known) >= 0 && err == nil"},
		{"check: files to undo", "txn/undo.go", "!now.new.holds(c.new) || ", ""},
	}
}
