"""The `[source]` table of casp.toml: where sales come from, and when a feed is not to be trusted."""

from pydantic import BaseModel, ConfigDict, Field


class SourceSettings(BaseModel):
    """Paths and patterns are relative to the workspace."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    folder: str = "incoming"
    files: tuple[str, ...] = ()
    join: tuple[str, ...] = ()
    stores: str | None = None
    products: str | None = None

    database: str | None = None
    query: str | None = None
    password_env: str = "CASP_DATABASE_PASSWORD"
    password_secret: str | None = None
    look_back_weeks: int = Field(4, ge=0, le=5200)
    retries: int = Field(3, ge=0, le=100)
    retry_seconds: float = Field(10, ge=0, le=3600)

    max_bad_share: float = Field(0.05, ge=0, lt=1)
    min_store_share: float = Field(0.75, ge=0, le=1)
    min_product_share: float = Field(0.5, ge=0, le=1)
    stale_after_days: int = Field(7, ge=0)
