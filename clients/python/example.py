"""Looks up, watches and clones VMs through vcenter-gateway. README.md says how to run it."""

import argparse
import os
import time
import uuid
from pathlib import Path

import grpc

from vcenter.gateway.v1 import (
    changes_pb2,
    lookup_pb2,
    operations_pb2,
    operations_pb2_grpc,
    virtual_machine_pb2,
    virtual_machines_pb2,
    virtual_machines_pb2_grpc,
)

WORTH_RETRYING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED)


def connect() -> grpc.Channel:
    directory = Path(os.environ["MOORING_GATEWAY_TLS_DIR"])
    credentials = grpc.ssl_channel_credentials(
        root_certificates=(directory / "ca.crt").read_bytes(),
        private_key=(directory / "tls.key").read_bytes(),
        certificate_chain=(directory / "tls.crt").read_bytes(),
    )
    options = [("grpc.max_reconnect_backoff_ms", 2000)]
    return grpc.secure_channel(os.environ["MOORING_GATEWAY"], credentials, options)


def find(channel: grpc.Channel, bios_uuid: str) -> None:
    vms = virtual_machines_pb2_grpc.VirtualMachineServiceStub(channel)
    identity = virtual_machine_pb2.VmIdentity(bios_uuid=bios_uuid)
    request = lookup_pb2.LookupVirtualMachineRequest(identity=identity)
    response = vms.LookupVirtualMachine(request, timeout=60)
    # Only "absent" says that a VM is gone; "unknown" never does.
    print(response.WhichOneof("answer"), response.present.vm.display_name)


def watch(channel: grpc.Channel) -> None:
    vms = virtual_machines_pb2_grpc.VirtualMachineServiceStub(channel)
    token = ""
    while True:
        request = virtual_machines_pb2.WatchVirtualMachinesRequest(resume_token=token)
        try:
            for message in vms.WatchVirtualMachines(request, wait_for_ready=True):
                # A gateway that cannot resume from it sends a new snapshot.
                token = message.resume_token
                event = message.WhichOneof("event")
                if event in ("changed", "removed"):
                    print(event, getattr(message, event).display_name, flush=True)
                elif event in ("snapshot_start", "snapshot_end"):
                    print(event, flush=True)
        except grpc.RpcError as error:
            if error.code() not in WORTH_RETRYING:
                raise
        time.sleep(1)


def clone(channel: grpc.Channel, template: str, name: str, owner: str) -> None:
    vms = virtual_machines_pb2_grpc.VirtualMachineServiceStub(channel)
    operations = operations_pb2_grpc.OperationServiceStub(channel)
    # A real job saves this UUID first: with it, a repeat makes no second VM.
    request = changes_pb2.CloneVirtualMachineRequest(
        instance_uuid=str(uuid.uuid4()), template=template, display_name=name, owner=owner
    )
    # A clone has only the adapters that it is given.
    source = vms.ResolveTemplate(
        virtual_machines_pb2.ResolveTemplateRequest(template=template), timeout=60
    )
    for nic in source.nics:
        request.nics.add(network=nic.network_reference or nic.network_name)
    operation = vms.CloneVirtualMachine(request, timeout=60)
    while not operation.HasField("end_time"):
        wait = operations_pb2.WaitOperationRequest(name=operation.name)
        operation = operations.WaitOperation(wait, timeout=60)
    if operation.HasField("problem"):
        raise SystemExit(operation.problem.message)
    print(operation.vm.bios_uuid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for run, parameters in (
        (find, ["bios_uuid"]),
        (watch, []),
        (clone, ["template", "name", "owner"]),
    ):
        command = commands.add_parser(run.__name__)
        command.set_defaults(run=run)
        for parameter in parameters:
            command.add_argument(parameter)
    arguments = vars(parser.parse_args())
    with connect() as channel:
        try:
            arguments.pop("run")(channel, **arguments)
        except grpc.RpcError as error:
            raise SystemExit(error.details()) from None


if __name__ == "__main__":
    main()
