"""The commands of whoever sets a cluster up."""

import shlex
from typing import TYPE_CHECKING

import typer

from streamer.cli.options import KAFKA_SETTINGS, MODEL_SETTINGS, SERVER_SETTINGS, with_settings

if TYPE_CHECKING:
    from streamer.settings import Settings

app = typer.Typer()


@app.command()
@with_settings(*KAFKA_SETTINGS)
def topics(settings: "Settings") -> None:
    """Print the commands that make the topics and grant the rights. It connects to nothing."""
    from streamer.cluster.connect import kafka_of

    kafka = kafka_of(settings)
    server = f"--bootstrap-server {shlex.quote(kafka.address)}"
    if kafka.access.protocol != "PLAINTEXT":
        server += " --command-config admin.properties"
    print(*kafka.topics.commands(server), sep="\n")
    user, prefix = shlex.quote(f"User:{settings.kafka_user or 'NAME'}"), f"{kafka.namespace}."
    grant = (
        f"kafka-acls.sh {server} --add --allow-principal {user} --resource-pattern-type prefixed"
    )
    remark = "" if settings.kafka_user else "# "
    print("# Where the brokers check rights:")
    rights = "--operation Read --operation Write --operation DescribeConfigs"
    print(f"{remark}{grant} --topic {prefix} {rights}")
    print(f"{remark}{grant} --group {prefix} --operation Read")


@app.command()
@with_settings(*KAFKA_SETTINGS, "redis", *MODEL_SETTINGS, "authorities", *SERVER_SETTINGS, "home")
def doctor(settings: "Settings") -> None:
    """Run the start-up checks, and say how to mend what fails. It changes nothing."""
    from model.errors import UserError
    from replay.report import counted
    from streamer.cluster.doctor import examine
    from streamer.output.cells import printable

    failed = 0
    for outcome, name, text in examine(settings):
        print(f"{outcome:<7} {name:<12} {printable(text)}", flush=True)
        failed += outcome == "FAILED"
    if failed:
        raise UserError(f"{counted(failed, 'check')} failed.")
