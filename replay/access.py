"""How a client proves itself to Kafka and Kafka to it, and why that failed."""

import ssl
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from aiokafka import errors
from aiokafka.conn import create_conn
from aiokafka.helpers import create_ssl_context

from model.errors import UserError

_ANSWER_MILLISECONDS = 3000


class OutageError(UserError):
    """Kafka cannot serve us now. Waiting may mend it."""


@dataclass(frozen=True)
class Access:
    protocol: str = "PLAINTEXT"
    mechanism: str = "PLAIN"
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    authority: Path | None = None
    certificate: Path | None = None
    key: Path | None = None

    @cached_property
    def tls(self) -> ssl.SSLContext | None:
        if not self.protocol.endswith("SSL"):
            return None
        try:
            context: ssl.SSLContext = create_ssl_context(
                cafile=self.authority, certfile=self.certificate, keyfile=self.key, password=""
            )
        except ssl.SSLError:
            raise UserError(
                "cannot load RUMORWATCH_KAFKA_CA, RUMORWATCH_KAFKA_CERT or RUMORWATCH_KAFKA_KEY. "
                "Each must be PEM, and the key must be the certificate's and have no passphrase."
            ) from None
        return context

    @property
    def options(self) -> dict[str, Any]:
        return {
            "security_protocol": self.protocol,
            "ssl_context": self.tls,
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.user,
            "sasl_plain_password": self.password,
        }

    async def why_not(self, address: str) -> UserError:
        """aiokafka gives one error for every failure to connect, so this tries for itself."""
        for broker in address.split(","):
            host, _, port = broker.rpartition(":")
            try:
                connection = await create_conn(
                    host.strip("[]"),
                    int(port),
                    request_timeout_ms=_ANSWER_MILLISECONDS,
                    **self.options,
                )
            except ssl.SSLCertVerificationError as error:
                return UserError(
                    f"Kafka at {broker} has a certificate that cannot be trusted: "
                    f"{error.verify_message.rstrip('.')}. Check the host's name, and "
                    "set RUMORWATCH_KAFKA_CA to the certificate of whoever signed it."
                )
            except errors.UnsupportedSaslMechanismError:
                return UserError(
                    f"Kafka at {broker} does not take {self.mechanism}. "
                    "Set RUMORWATCH_KAFKA_MECHANISM."
                )
            except errors.SaslAuthenticationFailed:
                return UserError(
                    f"Kafka at {broker} refuses the user {self.user} with {self.mechanism}. "
                    "Check RUMORWATCH_KAFKA_USER and RUMORWATCH_KAFKA_PASSWORD."
                )
            except (errors.KafkaError, ssl.SSLError, ConnectionResetError, TimeoutError):
                pass  # something listens, which may be a broker that is starting or stopping
            except OSError:
                continue
            else:
                connection.close()
            return OutageError(
                f"no Kafka at {broker} answers in {self.protocol}. If it is running, check "
                "RUMORWATCH_KAFKA_PROTOCOL, and whether it wants a user or a certificate."
            )
        return OutageError(
            f"no Kafka at {address}. Start one with `rumorwatch services`, or set RUMORWATCH_KAFKA."
        )
