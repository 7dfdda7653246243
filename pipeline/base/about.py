"""What this program calls itself, in manifests and to servers."""

NAME = "medkit-build"
VERSION = "1.2.0"
# Of build folders and the cache. Raising it needs a migration for tests/fixtures.
FORMAT_VERSION = 1
