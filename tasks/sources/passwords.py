"""Keep database passwords out of URIs, which reach logs, the warehouse and the Prefect UI."""

import re

from casp.errors import InputError

PASSWORD = re.compile(r"(?is)://[^/:]*:.+@|(password|passwd|pwd) *(=|%3d)|://.*(secret|token)(=|%3d)")


def refuse_password(text: str) -> None:
    if PASSWORD.search(text):
        raise InputError(
            "The database URI holds a password. Take it out, and put it in the environment variable "
            "CASP_DATABASE_PASSWORD, or in a Prefect Secret block named by password_secret in casp.toml's [source]."
        )
