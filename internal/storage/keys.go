package storage

import (
	"path"
	"strings"
)

// An object's key is any text, so a//b, a/./b and a/../b are three keys, and none is a/b. In a store's path such
// an odd segment has a mark before it, which keeps it through path.Join and path.Clean.

// EmptySegment is the name of the folder between two slashes of a key.
const EmptySegment = "\x00"

func isOdd(segment string) bool { return segment == "" || segment == "." || segment == ".." }

// HasOddSegments reports whether a URL's path has //, . or .. in it.
func HasOddSegments(location string) bool {
	_, rest, isURL := strings.Cut(location, "://")
	return isURL && (strings.Contains(rest, "//") || strings.Contains(rest, "/./") || strings.Contains(rest, "/../"))
}

// pathOfKey marks the odd segments of a key. A slash at its end only says that it is a folder's.
func pathOfKey(key string) string {
	if key == "" {
		return ""
	}
	segments := strings.Split(strings.TrimSuffix(key, "/"), "/")
	for i, segment := range segments {
		if isOdd(segment) {
			segments[i] = EmptySegment + segment
		}
	}
	return strings.Join(segments, "/")
}

// KeyOf returns a path as an object store spells it.
func KeyOf(name string) string {
	if !strings.Contains(name, EmptySegment) {
		return name
	}
	segments := strings.Split(name, "/")
	for i, segment := range segments {
		if odd, marked := strings.CutPrefix(segment, EmptySegment); marked && isOdd(odd) {
			segments[i] = odd
		}
	}
	return strings.Join(segments, "/")
}

// Spell is KeyOf for a location, which must keep an empty last segment when it is read again.
func Spell(name string) string {
	if path.Base(name) == EmptySegment {
		return KeyOf(name) + "/"
	}
	return KeyOf(name)
}

// resolved returns what a relative path means to a store that, like a disk, takes no segment literally.
func resolved(name string) string { return path.Clean("./" + KeyOf(name)) }

// Climbs reports whether a relative path leaves its folder on any store. Some resolve .. in a key, and so do proxies.
func Climbs(name string) bool {
	name = resolved(name)
	return name == ".." || strings.HasPrefix(name, "../")
}

// Rebase turns what Relative returned into a path of a store. It reports false if that would leave the store's folder.
func Rebase(store Store, name string) (string, bool) {
	switch {
	case !strings.Contains(name, EmptySegment):
		return name, true
	case IsRemote(store):
		return name, !Climbs(name)
	}
	return resolved(name), !Climbs(name)
}
