"""Where a core finds its services."""

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from reach_contracts.errors import ReachError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="REACH_", env_ignore_empty=True)

    database_url: str
    amqp_url: str
    management_url: str | None = None


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        missing = " and ".join(f"REACH_{each['loc'][0]}".upper() for each in error.errors())
        raise ReachError(
            "missing_setting", f"a core needs {missing}; `reach env` prints the local stack's"
        ) from None
