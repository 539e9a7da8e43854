"""Read a workspace's casp.toml."""

import tomllib

from pydantic import ValidationError

from casp.errors import InputError
from casp.options import describe_mistakes
from schemas.settings import Settings
from tasks.workspace import Workspace


def read_settings(workspace: Workspace) -> Settings:
    """The defaults if there is no file; otherwise the file, with all of its mistakes reported at once."""
    path = workspace.settings_file
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        return Settings()
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path.name} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise InputError(f"{path.name} has mistakes:\n{describe_mistakes(error)}") from None
