package hudi

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// XTable registers another format's Parquet file as <name>_<instant>[_fg%3D<subfolder>]_hudiext. Only
// commits and the metadata table know it so: storage has it under its own name.
const (
	externalMarker  = "_hudiext"
	subfolderMarker = "_fg%3D"
)

// parseExternalName takes a registered file's path. The subfolder is the end of the folder, and belongs
// to the file id, not to the partition. It returns nil for a name of another form.
func parseExternalName(registered string) (groupID, *dataFile) {
	dir, name := path.Split(registered)
	name, marked := strings.CutSuffix(name, externalMarker)
	name, escaped, _ := strings.Cut(name, subfolderMarker)
	subfolder, err := url.PathUnescape(escaped)
	at := strings.LastIndexByte(name, '_')
	if !marked || err != nil || at < 1 || at == len(name)-1 || strings.Trim(name[at+1:], "0123456789") != "" {
		return groupID{}, nil
	}
	file := &dataFile{path: dir + name[:at], time: name[at+1:], external: true}
	fileID := path.Join(subfolder, name[:at])
	partition, within := strings.CutSuffix("/"+file.path, "/"+fileID)
	if !within {
		return groupID{}, nil
	}
	return groupID{strings.TrimPrefix(partition, "/"), fileID}, file
}

// parseExternalKey splits the key that the indexes give a row of an external table without a record key.
func parseExternalKey(key string) (file string, position int64, ok bool) {
	at := strings.LastIndexByte(key, '_')
	n, err := strconv.ParseUint(key[at+1:], 10, 63)
	return key[:max(at, 0)], int64(n), at > 0 && err == nil
}

// addExternal returns nil for a name of no known form. As in Java, a file is left out of the table
// unless its name says that it is Parquet.
func (s *state) addExternal(registered string) *dataFile {
	id, file := parseExternalName(registered)
	if file == nil || !strings.Contains(path.Base(registered), ".parquet") {
		return file
	}
	return s.addToGroup(id, registered, file)
}

// listExternal adds the external files of archived commits, and finds the sizes of all. namesOwnFiles says that the
// active commits name files that Hudi itself wrote.
func (s *state) listExternal(ctx context.Context, namesOwnFiles bool) error {
	if s.config.hasMetaFields() || len(s.timeline.times) == 0 {
		return nil
	}
	// Commits that only remove files do not show whether the table's files are external.
	likely := s.hasExternalFiles() || !namesOwnFiles && s.config.listsFiles() && !s.config.mergesOnRead()
	archived, err := s.hasArchivedCommits(ctx)
	if err != nil {
		return err
	}
	if likely || archived && !s.config.mergesOnRead() {
		switch err := s.addListedExternal(ctx); {
		case fault.IsPassing(err) && !errors.Is(err, fs.ErrNotExist): // or the state would be kept without those files
			return err
		case err != nil && likely && archived:
			return fault.New(fault.Unsupported, "%s has archived commits, so only the files partition of its metadata table can list its external files: %w",
				s.store.Location("."), err)
		}
	}
	return s.sizeExternal(ctx)
}

func (s *state) hasArchivedCommits(ctx context.Context) (bool, error) {
	for _, dir := range []string{
		path.Join(metaFolder, s.config.get("hoodie.archivelog.folder", "archived")),
		path.Join(s.config.timelineDir, s.config.get("hoodie.timeline.history.path", "history")),
	} {
		entries, err := storage.ListIfExists(ctx, s.store, dir)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(entries, func(e storage.Entry) bool { return !e.Dir }) {
			return true, nil
		}
	}
	return false, nil
}

func (s *state) addListedExternal(ctx context.Context) error {
	listing, err := s.listing(ctx)
	for partition, sizes := range listing {
		for name, size := range sizes {
			if !strings.HasSuffix(name, externalMarker) {
				continue
			}
			file := s.addExternal(path.Join(partition, name))
			if file == nil {
				return fault.New(fault.Unsupported, "it lists the file %s, which is of no known kind", name)
			}
			if s.commit(file.time) == nil { // an active commit has the last word on what it wrote
				file.record(file.time, size)
			}
		}
	}
	return err
}

// sizeExternal looks for the external files in storage, so that a lost or cut one is refused when planning.
func (s *state) sizeExternal(ctx context.Context) error {
	folders := map[string][]storage.Entry{}
	for _, group := range s.groups {
		for _, file := range group {
			if !file.external {
				continue
			}
			dir := path.Dir(file.path)
			entries, listed := folders[dir]
			if !listed {
				var err error
				if entries, err = storage.ListIfExists(ctx, s.store, dir); err != nil {
					return err
				}
				folders[dir] = entries
			}
			if at, found := slices.BinarySearchFunc(entries, path.Base(file.path), func(e storage.Entry, name string) int {
				return strings.Compare(e.Name, name)
			}); found {
				file.size = entries[at].Size
			}
		}
	}
	return nil
}

// hasExternalFiles reports whether the table shows files that another format wrote.
func (s *state) hasExternalFiles() bool {
	if s.config.hasMetaFields() {
		return false
	}
	for _, group := range s.groups {
		for _, file := range group {
			if file.external {
				return true
			}
		}
	}
	return false
}
