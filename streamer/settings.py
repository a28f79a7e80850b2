"""Settings, from flags or RUMORWATCH_* variables."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import (
    Field,
    FilePath,
    HttpUrl,
    ValidationError,
    ValidationInfo,
    WebsocketUrl,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from model.errors import UserError, explain
from model.messages import LIVE
from model.times import parse_minutes
from replay.datasets import Library
from replay.dialect import Dialect

KAFKA_PORT = 9092
REDIS_PORT = 6379
CONSOLE_PORT = 8080
DEFAULT_CHECKPOINTS = (0, 5, 15, 30, *range(60, 24 * 60 + 1, 60))

_PREFIX = "RUMORWATCH_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True)

    kafka: str | None = None
    kafka_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None = None
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_user: str | None = None
    kafka_password: str | None = Field(None, repr=False)
    kafka_ca: FilePath | None = None
    kafka_cert: FilePath | None = None
    kafka_key: FilePath | None = None
    redis: str | None = Field(None, repr=False)
    namespace: str = "rumorwatch"
    partitions: int = Field(4, ge=1, le=1024)
    replication: int | None = Field(None, ge=1, le=100)
    model: str = "default"
    device: str = "auto"
    authorities: Path | None = None
    checkpoints: Annotated[tuple[int, ...], NoDecode] = Field(DEFAULT_CHECKPOINTS, max_length=500)
    home: Path = Field(default_factory=lambda: user_data_path("rumorwatch"))
    data_dir: Path | None = None
    host: str = "127.0.0.1"
    port: int | None = Field(None, ge=0, le=65535)
    token: str | None = Field(None, repr=False)
    console_url: str | None = None
    keep_days: float = Field(7, gt=0, le=3650)
    webhook: str | None = Field(None, repr=False)
    webhook_format: Literal["json", "slack"] | None = None
    alert_priority: float = Field(0.8, gt=0, allow_inf_nan=False)
    alert_feeds: str = LIVE
    jetstream: str = "wss://jetstream2.us-east.bsky.network/subscribe"
    appview: str = "https://public.api.bsky.app"
    dialect: Dialect = Field(Dialect(), exclude=True)

    @classmethod
    def load(cls, **flags: Any) -> Self:
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            raise UserError(f"bad setting: {explain(error).replace('dialect.', '')}.") from None

    @model_validator(mode="before")
    @classmethod
    def _protocol_in_address(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Kafka's own tools write SASL_SSL://host:port."""
        schemes = re.findall(r"([\w+]+)://", values.get("kafka") or "")
        named = {each.upper() for each in (*schemes, values.get("kafka_protocol")) if each}
        if len(named := named - {"KAFKA"}) > 1:
            raise ValueError("RUMORWATCH_KAFKA and RUMORWATCH_KAFKA_PROTOCOL name two protocols")
        return values | {"kafka_protocol": next(iter(named), None)}

    @model_validator(mode="after")
    def _protocol_fits(self) -> Self:
        """A user or a certificate turns TLS on, so that no password goes in the clear unasked."""
        login, files = self.kafka_user or self.kafka_password, self.kafka_ca or self.kafka_cert
        implied = "SASL_SSL" if login else "SSL" if files else "PLAINTEXT"
        protocol = self.kafka_protocol = self.kafka_protocol or implied  # type: ignore[assignment]
        if protocol.startswith("SASL") and not (self.kafka_user and self.kafka_password):
            raise ValueError(
                f"{protocol} needs RUMORWATCH_KAFKA_USER and RUMORWATCH_KAFKA_PASSWORD"
            )
        if login and not protocol.startswith("SASL"):
            raise ValueError(f"Kafka's protocol {protocol} takes no user. Use SASL_SSL")
        if files and not protocol.endswith("SSL"):
            raise ValueError(
                f"Kafka's protocol {protocol} takes no certificate. Use SSL or SASL_SSL"
            )
        if self.kafka_key and not self.kafka_cert:
            raise ValueError("RUMORWATCH_KAFKA_KEY needs RUMORWATCH_KAFKA_CERT")
        return self

    @field_validator("kafka_mechanism", mode="before")
    @classmethod
    def _upper(cls, value: str) -> str:
        return value.upper()

    @field_validator("kafka")
    @classmethod
    def _brokers(cls, value: str | None) -> str | None:
        if value is None:
            return None
        if "@" in value:
            raise ValueError(
                "the login goes in RUMORWATCH_KAFKA_USER and RUMORWATCH_KAFKA_PASSWORD"
            )
        brokers = [urlsplit("//" + part.strip().rpartition("://")[2]) for part in value.split(",")]
        if not all(broker.hostname for broker in brokers):
            raise ValueError("give host:port, or several with commas")
        return ",".join(b.netloc if b.port else f"{b.netloc}:{KAFKA_PORT}" for b in brokers)

    @field_validator("redis")
    @classmethod
    def _redis_url(cls, value: str | None) -> str | None:
        if value is None:
            return None
        url = value if "://" in value else f"redis://{value}"
        # Checked first: the URL parser's own errors would quote a part of such a password.
        if re.search(r"[/?#\[\]].*@|[^!-~].*@", url.partition("://")[2]):
            raise ValueError("percent-encode the password, such as %2F for a slash")
        if not re.fullmatch(r"rediss?://(.*@)?([\w.-]+|\[[\w:]+\])(:\d{1,5})?(/\d*)?(\?.*)?", url):
            raise ValueError("give host:port, or redis://[:password@]host:port[/db]")
        _local_port(url)  # refuses a port that is out of range
        return url

    @field_validator("namespace")
    @classmethod
    def _fits_a_topic_name(cls, value: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}", value):
            raise ValueError("use up to 128 letters, digits, dots, dashes and underscores")
        return value

    @field_validator("token")
    @classmethod
    def _fits_a_link(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"[!-~]{12,256}", value):
            raise ValueError("use 12 to 256 ASCII characters, and no space")
        return value

    @field_validator("webhook", "console_url")
    @classmethod
    def _web_address(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value is None:
            return None
        url = HttpUrl(value.strip())
        if info.field_name == "console_url" and (url.path != "/" or url.query):
            raise ValueError("give only the scheme, host and port: it has no path")
        return str(url).rstrip("/") if info.field_name == "console_url" else str(url)

    @field_validator("jetstream", "appview")
    @classmethod
    def _bluesky_address(cls, value: str, info: ValidationInfo) -> str:
        kind = WebsocketUrl if info.field_name == "jetstream" else HttpUrl
        url = kind(value.strip())
        return (
            f"{url}subscribe"
            if kind is WebsocketUrl and url.path == "/" and not url.query
            else str(url)
        )

    @field_validator("checkpoints", mode="before")
    @classmethod
    def _minutes(cls, value: object) -> object:
        if isinstance(value, str):
            return sorted({parse_minutes(part) for part in value.split(",")})
        return value

    @field_validator("home", "data_dir", "authorities", "kafka_ca", "kafka_cert", "kafka_key")
    @classmethod
    def _absolute(cls, value: Path | None) -> Path | None:
        try:
            return value and value.expanduser().absolute()
        except RuntimeError:
            raise ValueError("the name after ~ is no user's") from None

    @property
    def kafka_address(self) -> str:
        return self.kafka or f"localhost:{KAFKA_PORT}"

    @property
    def redis_url(self) -> str:
        return self.redis or f"redis://localhost:{REDIS_PORT}"

    @property
    def kafka_port(self) -> int:
        """Where a broker that we start should listen, so that the other commands find it."""
        return _local_port("//" + self.kafka_address.partition(",")[0]) or KAFKA_PORT

    @property
    def redis_port(self) -> int:
        return _local_port(self.redis_url) or REDIS_PORT

    @property
    def speaks_slack(self) -> bool:
        is_slack = urlsplit(self.webhook or "").hostname == "hooks.slack.com"
        return self.webhook_format == "slack" if self.webhook_format else is_slack

    @property
    def cache_dir(self) -> Path:
        return self.home / "cache"

    @property
    def library(self) -> Library:
        return Library(self.data_dir or self.home / "data", self.cache_dir)

    def as_environment(self) -> dict[str, str]:
        """Return the variables that give a child process these settings."""
        values = self.model_dump(exclude_none=True)
        values["checkpoints"] = ",".join(map(str, self.checkpoints))
        return {_PREFIX + name.upper(): str(value) for name, value in values.items()}


def _local_port(url: str) -> int | None:
    parts = urlsplit(url)
    port = parts.port
    return port if parts.hostname in ("localhost", "127.0.0.1") else None
