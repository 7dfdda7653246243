"""Questions about a finished release."""
