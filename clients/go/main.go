// Command client looks up, watches and clones VMs through vcenter-gateway.
// README.md says how to run it.
package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	gateway "mooring.example/client/vcenter/gateway/v1"
)

func main() {
	log.SetFlags(0)
	connection, err := connect(os.Getenv("MOORING_GATEWAY"), os.Getenv("MOORING_GATEWAY_TLS_DIR"))
	if err != nil {
		log.Fatal(err)
	}
	vms := gateway.NewVirtualMachineServiceClient(connection)
	ctx, arguments := context.Background(), os.Args[1:]
	switch {
	case len(arguments) == 2 && arguments[0] == "find":
		err = find(ctx, vms, arguments[1])
	case len(arguments) == 1 && arguments[0] == "watch":
		err = watch(ctx, vms)
	case len(arguments) == 4 && arguments[0] == "clone":
		err = clone(ctx, vms, gateway.NewOperationServiceClient(connection), arguments[1], arguments[2], arguments[3])
	default:
		err = errors.New("usage: client find BIOS_UUID | watch | clone TEMPLATE NAME OWNER")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func connect(address, directory string) (*grpc.ClientConn, error) {
	own, err := tls.LoadX509KeyPair(filepath.Join(directory, "tls.crt"), filepath.Join(directory, "tls.key"))
	if err != nil {
		return nil, err
	}
	authority, err := os.ReadFile(filepath.Join(directory, "ca.crt"))
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{own}, RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(authority) {
		return nil, errors.New("ca.crt holds no certificate")
	}
	return grpc.NewClient(address, grpc.WithTransportCredentials(credentials.NewTLS(config)))
}

func find(ctx context.Context, vms gateway.VirtualMachineServiceClient, biosUUID string) error {
	request := &gateway.LookupVirtualMachineRequest{Identity: &gateway.VmIdentity{BiosUuid: biosUUID}}
	response, err := vms.LookupVirtualMachine(ctx, request)
	switch {
	case err != nil:
		return err
	case response.GetPresent() != nil:
		fmt.Println("present", response.GetPresent().GetVm().GetDisplayName())
	case response.GetAbsent() != nil:
		fmt.Println("absent")
	case response.GetAmbiguous() != nil:
		fmt.Println("ambiguous")
	default:
		// This never says that the VM is gone.
		fmt.Println("unknown", response.GetUnknown().GetCause().GetMessage())
	}
	return nil
}

func watch(ctx context.Context, vms gateway.VirtualMachineServiceClient) error {
	request := &gateway.WatchVirtualMachinesRequest{}
	for {
		stream, err := vms.WatchVirtualMachines(ctx, request, grpc.WaitForReady(true))
		for err == nil {
			var message *gateway.WatchVirtualMachinesResponse
			if message, err = stream.Recv(); err == nil {
				// A gateway that cannot resume from it sends a new snapshot.
				request.ResumeToken = message.GetResumeToken()
				show(message)
			}
		}
		if code := status.Code(err); code != codes.Unavailable && code != codes.ResourceExhausted {
			return err
		}
		time.Sleep(time.Second)
	}
}

func show(message *gateway.WatchVirtualMachinesResponse) {
	switch event := message.GetEvent().(type) {
	case *gateway.WatchVirtualMachinesResponse_SnapshotStart:
		fmt.Println("snapshot_start")
	case *gateway.WatchVirtualMachinesResponse_SnapshotEnd:
		fmt.Println("snapshot_end")
	case *gateway.WatchVirtualMachinesResponse_Changed:
		fmt.Println("changed", event.Changed.GetDisplayName())
	case *gateway.WatchVirtualMachinesResponse_Removed:
		fmt.Println("removed", event.Removed.GetDisplayName())
	}
}

func clone(ctx context.Context, vms gateway.VirtualMachineServiceClient, operations gateway.OperationServiceClient, template, name, owner string) error {
	// A real job saves this UUID first: with it, a repeat makes no second VM.
	request := &gateway.CloneVirtualMachineRequest{InstanceUuid: uuid.NewString(), Template: template, DisplayName: name, Owner: owner}
	// A clone has only the adapters that it is given.
	source, err := vms.ResolveTemplate(ctx, &gateway.ResolveTemplateRequest{Template: template})
	if err != nil {
		return err
	}
	for _, nic := range source.GetNics() {
		request.Nics = append(request.Nics, &gateway.NicSpec{Network: cmp.Or(nic.GetNetworkReference(), nic.GetNetworkName())})
	}
	operation, err := vms.CloneVirtualMachine(ctx, request)
	for err == nil && operation.GetEndTime() == nil {
		operation, err = operations.WaitOperation(ctx, &gateway.WaitOperationRequest{Name: operation.GetName()})
	}
	if err != nil {
		return err
	}
	if problem := operation.GetProblem(); problem != nil {
		return errors.New(problem.GetMessage())
	}
	fmt.Println(operation.GetVm().GetBiosUuid())
	return nil
}
