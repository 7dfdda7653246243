"""The methods that come with the package. Each is one short file to copy and change."""

MAX_TOKENS = 256
