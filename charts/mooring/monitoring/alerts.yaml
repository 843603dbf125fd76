# A plain Prometheus rule file, which the chart also wraps as a PrometheusRule.
groups:
  - name: mooring
    rules:
      - alert: MooringNoLeader
        expr: absent(mooring_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No reconciler leads, so no machine is made, deleted or repaired.
          description: Read the logs of the Deployment mooring-reconciler.
          runbook_url: docs/monitoring.md#mooringnoleader

      # A leader in this state gives way, so the metric moves from one replica to the next.
      - alert: MooringCacheStale
        expr: max(max_over_time(mooring_stale_caches[3m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The leader cannot list or watch some kind of object, so no machine is made, deleted or repaired.
          description: The command `mooring doctor -A` names the kinds, and the reconciler's log gives the cause.
          runbook_url: docs/monitoring.md#mooringcachestale

      - alert: MooringGatewayDown
        expr: absent(gateway_operations_in_flight)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No gateway answers, so nothing reaches vCenter.
          description: Read the logs of the Deployment mooring-gateway.
          runbook_url: docs/monitoring.md#mooringgatewaydown

      - alert: MooringInventoryStale
        expr: max by (connection, vcenter) (gateway_inventory_age_seconds) > 300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The vCenter {{ $labels.vcenter }} has not confirmed its inventory for over five minutes.
          description: The condition VCenterAvailable of each VSphereCluster, and the gateway's log, give the cause.
          runbook_url: docs/monitoring.md#mooringinventorystale

      - alert: MooringVCenterUnavailable
        expr: max by (workload_cluster, vcenter) (mooring_cluster_troubles{trouble="vcenter_unavailable"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The cluster {{ $labels.workload_cluster }} cannot use its vCenter {{ $labels.vcenter }}, or that of a zone.
          description: The condition VCenterAvailable of its VSphereCluster gives the cause.
          runbook_url: docs/monitoring.md#mooringvcenterunavailable

      - alert: MooringRepairBraked
        expr: max by (workload_cluster, vcenter) (mooring_cluster_troubles{trouble="braked"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: So many machines of {{ $labels.workload_cluster }} failed together that their repair has stopped.
          description: Run `mooring doctor -A`, and check that the vCenter account can still see all the VMs before you release any.
          runbook_url: docs/monitoring.md#mooringrepairbraked

      - alert: MooringMachinesNotReady
        expr: max by (workload_cluster, vcenter) (mooring_cluster_troubles{trouble="machines_not_ready"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Machines of {{ $labels.workload_cluster }} have lost their VM, its power or its network.
          description: Run `mooring doctor -A`.
          runbook_url: docs/monitoring.md#mooringmachinesnotready

      - alert: MooringMachineStuck
        expr: max by (workload_cluster, state) (mooring_machines_longest_seconds) > 1800
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A machine of {{ $labels.workload_cluster }} has been {{ $labels.state }} for over half an hour.
          description: Run `mooring doctor -A` to see what it waits for.
          runbook_url: docs/monitoring.md#mooringmachinestuck

      - alert: MooringTemplateUnusable
        expr: max by (workload_cluster, vcenter) (mooring_cluster_troubles{trouble="template_unusable"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The next machine of {{ $labels.workload_cluster }} may not come up.
          description: Run `mooring doctor -A`, which names the template and what it lacks.
          runbook_url: docs/monitoring.md#mooringtemplateunusable

      - alert: MooringVMsDrifted
        expr: max by (workload_cluster, vcenter) (mooring_cluster_troubles{trouble="drift"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: VMs of {{ $labels.workload_cluster }} no longer match their spec.
          description: Run `mooring doctor -A`, which says what differs and who changed it.
          runbook_url: docs/monitoring.md#mooringvmsdrifted

      - alert: MooringOrphanVMs
        expr: max(mooring_orphan_vms) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: VMs that Mooring made have no object.
          description: Run `mooring orphans`.
          runbook_url: docs/monitoring.md#mooringorphanvms

      - alert: MooringVMAbandoned
        expr: sum(increase(mooring_abandoned_vms_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A deletion has left its VM behind.
          description: The VM may still run. Run `mooring left`.
          runbook_url: docs/monitoring.md#mooringvmabandoned

      - alert: MooringHostUnreachable
        expr: sum by (host) (mooring_stranded_machines) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: vCenter cannot reach the host {{ $labels.host }}, which has {{ $value }} machines.
          description: Run `mooring doctor -A`, which names the machines and says what vSphere HA is doing.
          runbook_url: docs/monitoring.md#mooringhostunreachable

      - alert: MooringVMsOwed
        expr: sum by (host) (mooring_owed_vms) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: VMs on the host {{ $labels.host }} are waiting to be destroyed.
          description: Bring the host back. If it will never return, run `mooring abandon --host {{ $labels.host }}`.
          runbook_url: docs/monitoring.md#mooringvmsowed

      - alert: MooringMaintenanceBlocked
        expr: sum by (host) (mooring_machines_blocking_maintenance) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Machines keep the host {{ $labels.host }} out of maintenance.
          description: Run `mooring doctor -A`, which names them.
          runbook_url: docs/monitoring.md#mooringmaintenanceblocked

      - alert: MooringControlPlaneOnOneHost
        expr: max by (workload_cluster, vcenter) (mooring_cluster_troubles{trouble="shared_host"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The loss of one host would stop the control plane of {{ $labels.workload_cluster }}.
          description: The condition ControlPlaneSpread names the host. Migrate the VMs to different hosts.
          runbook_url: docs/monitoring.md#mooringcontrolplaneononehost

      - alert: MooringReconcilesFailing
        expr: |
          sum by (controller) (rate(mooring_reconciles_total{outcome="error"}[15m]))
            / sum by (controller) (rate(mooring_reconciles_total[15m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most reconciles of the {{ $labels.controller }} controller fail.
          description: The reconciler's log gives each error.
          runbook_url: docs/monitoring.md#mooringreconcilesfailing

      - alert: MooringQueueBacklog
        expr: max by (controller) (min_over_time(mooring_queue_depth[15m])) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.controller }} controller is not keeping up.
          description: Look for a slow API server, a CPU limit, or too low a --concurrency or --kube-api-qps.
          runbook_url: docs/monitoring.md#mooringqueuebacklog

      - alert: MooringOperationsFailing
        expr: |
          sum by (kind) (rate(gateway_operations_total{outcome!="ok"}[15m]))
            / sum by (kind) (rate(gateway_operations_total[15m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most {{ $labels.kind }} operations fail.
          description: The label outcome of gateway_operations_total, and `mooring doctor -A`, give the cause.
          runbook_url: docs/monitoring.md#mooringoperationsfailing
