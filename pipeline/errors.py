"""The one error that users see."""

import os

SECRET_VARIABLES = ("NCBI_API_KEY", "OPENAI_API_KEY")


def redact(text: str) -> str:
    """Hide API keys, which servers like to echo."""
    for variable in SECRET_VARIABLES:
        if secret := os.environ.get(variable, "").strip():
            text = text.replace(secret, f"<{variable}>")
    return text


class MedkitError(Exception):
    """A failure whose message gives the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))
