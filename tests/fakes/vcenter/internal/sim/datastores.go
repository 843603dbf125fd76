package sim

import (
	"context"
	"errors"
	"os"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// Datastore describes one to add. The simulator's own all report this machine's disk.
type Datastore struct {
	Name string
	// Host is the inventory path of the host that mounts it.
	Host string
	// Cluster names a datastore cluster to put it in, which is made if need be.
	Cluster     string
	FreeGiB     int64
	Maintenance bool
}

// AddDatastore mounts a new datastore.
func (v *VCenter) AddDatastore(ctx context.Context, wanted Datastore) error {
	defer v.Touch()
	finder := find.NewFinder(v.Client)
	host, err := finder.HostSystem(ctx, wanted.Host)
	if err != nil {
		return err
	}
	system, err := host.ConfigManager().DatastoreSystem(ctx)
	if err != nil {
		return err
	}
	directory, err := os.MkdirTemp("", "datastore")
	if err != nil {
		return err
	}
	made, err := system.CreateLocalDatastore(ctx, wanted.Name, directory)
	if err != nil {
		return err
	}
	datastore, locks := v.Registry.Get(made.Reference()).(*simulator.Datastore), v.Context()
	locks.WithLock(datastore, func() {
		datastore.Summary.FreeSpace, datastore.Summary.Capacity = wanted.FreeGiB<<30, wanted.FreeGiB<<31
		if wanted.Maintenance {
			datastore.Summary.MaintenanceMode = string(types.DatastoreSummaryMaintenanceModeStateInMaintenance)
		}
	})
	if wanted.Cluster == "" {
		return nil
	}
	cluster, err := datastoreCluster(ctx, finder, wanted.Cluster)
	if err != nil {
		return err
	}
	task, err := cluster.MoveInto(ctx, []types.ManagedObjectReference{made.Reference()})
	if err != nil {
		return err
	}
	return task.Wait(ctx)
}

func datastoreCluster(ctx context.Context, finder *find.Finder, name string) (*object.StoragePod, error) {
	cluster, err := finder.DatastoreCluster(ctx, "/DC0/datastore/"+name)
	if _, missing := errors.AsType[*find.NotFoundError](err); !missing {
		return cluster, err
	}
	folder, err := finder.Folder(ctx, "/DC0/datastore")
	if err != nil {
		return nil, err
	}
	return folder.CreateStoragePod(ctx, name)
}
