# For `promtool test rules`.
rule_files: [../../charts/mooring/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a busy installation with a standby and passing trouble is quiet
    interval: 1m
    input_series:
      - {series: 'mooring_leader{pod="a"}', values: 1x30 0x2 0x60}
      - {series: 'mooring_leader{pod="b"}', values: 0x30 0x2 1x60}
      - {series: 'gateway_operations_in_flight{state="running"}', values: 20x90}
      - {series: 'gateway_inventory_age_seconds{connection="c"}', values: 45x90}
      - {series: 'mooring_cluster_troubles{workload_cluster="n/c", vcenter="v", trouble="braked"}', values: 1x2 stale}
      - {series: 'mooring_cluster_troubles{workload_cluster="n/c", vcenter="v", trouble="vcenter_unavailable"}', values: 1x2 stale}
      - {series: 'mooring_cluster_troubles{workload_cluster="n/c", vcenter="v", trouble="drift"}', values: 1x30 stale}
      - {series: 'mooring_cluster_troubles{workload_cluster="n/c", vcenter="v", trouble="template_unusable"}', values: 1x5 stale}
      - {series: 'mooring_cluster_troubles{workload_cluster="n/c", vcenter="v", trouble="machines_not_ready"}', values: 1x20 stale}
      - {series: 'mooring_machines{state="provisioning"}', values: 5x90}
      - {series: 'mooring_machines_longest_seconds{state="provisioning"}', values: 600x90}
      - {series: mooring_stale_caches, values: 0x10 1 0x80}
      - {series: mooring_orphan_vms, values: 1x20 0x70}
      - {series: mooring_abandoned_vms_total, values: 3x90}
      - {series: 'mooring_stranded_machines{host="h"}', values: 3x1 stale}
      - {series: 'mooring_owed_vms{host="h"}', values: 3x30 stale}
      - {series: 'mooring_machines_blocking_maintenance{host="h"}', values: 1x10 stale}
      - {series: 'mooring_cluster_troubles{workload_cluster="n/c", vcenter="v", trouble="shared_host"}', values: 1x10 stale}
      - {series: 'mooring_reconciles_total{controller="vm", outcome="ok"}', values: 0+90x90}
      - {series: 'mooring_reconciles_total{controller="vm", outcome="error"}', values: 0+10x90}
      - {series: 'mooring_queue_depth{controller="vm"}', values: 0 900x10 0x80}
      - {series: 'gateway_operations_total{kind="clone", outcome="ok"}', values: 0+9x90}
      - {series: 'gateway_operations_total{kind="clone", outcome="datastore_full"}', values: 0+1x90}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[90m])
        eval_time: 90m
        exp_samples: []

  - name: lasting trouble fires every alert
    interval: 1m
    input_series:
      - {series: mooring_leader, values: 0x90}
      - {series: 'gateway_inventory_age_seconds{connection="c"}', values: 0+60x90}
      - {series: 'mooring_cluster_troubles{workload_cluster="n/c", vcenter="v", trouble="braked"}', values: 1x90}
      - {series: 'mooring_cluster_troubles{workload_cluster="n/c", vcenter="v", trouble="vcenter_unavailable"}', values: 1x90}
      - {series: 'mooring_cluster_troubles{workload_cluster="n/c", vcenter="v", trouble="drift"}', values: 1x90}
      - {series: 'mooring_cluster_troubles{workload_cluster="n/c", vcenter="v", trouble="template_unusable"}', values: 1x90}
      - {series: 'mooring_cluster_troubles{workload_cluster="n/c", vcenter="v", trouble="machines_not_ready"}', values: 1x90}
      - {series: 'mooring_machines_longest_seconds{state="deleting"}', values: 0+60x90}
      - {series: mooring_stale_caches, values: 0x80 1 0 1 0 1 0 1 0 1 0}
      - {series: mooring_orphan_vms, values: 1x90}
      - {series: mooring_abandoned_vms_total, values: 0x60 1x30}
      - {series: 'mooring_stranded_machines{host="h"}', values: 3x90}
      - {series: 'mooring_owed_vms{host="h"}', values: 3x90}
      - {series: 'mooring_machines_blocking_maintenance{host="h"}', values: 1x90}
      - {series: 'mooring_cluster_troubles{workload_cluster="n/c", vcenter="v", trouble="shared_host"}', values: 1x90}
      - {series: 'mooring_reconciles_total{controller="vm", outcome="error"}', values: 0+10x90}
      - {series: 'mooring_queue_depth{controller="vm"}', values: 900x90}
      - {series: 'gateway_operations_total{kind="clone", outcome="datastore_full"}', values: 0+1x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="MooringNoLeader"}', value: 1}
          - {labels: '{alertname="MooringCacheStale"}', value: 1}
          - {labels: '{alertname="MooringGatewayDown"}', value: 1}
          - {labels: '{alertname="MooringInventoryStale"}', value: 1}
          - {labels: '{alertname="MooringRepairBraked"}', value: 1}
          - {labels: '{alertname="MooringMachinesNotReady"}', value: 1}
          - {labels: '{alertname="MooringMachineStuck"}', value: 1}
          - {labels: '{alertname="MooringOrphanVMs"}', value: 1}
          - {labels: '{alertname="MooringVMAbandoned"}', value: 1}
          - {labels: '{alertname="MooringReconcilesFailing"}', value: 1}
          - {labels: '{alertname="MooringQueueBacklog"}', value: 1}
          - {labels: '{alertname="MooringOperationsFailing"}', value: 1}
          - {labels: '{alertname="MooringHostUnreachable"}', value: 1}
          - {labels: '{alertname="MooringVMsOwed"}', value: 1}
          - {labels: '{alertname="MooringMaintenanceBlocked"}', value: 1}
          - {labels: '{alertname="MooringControlPlaneOnOneHost"}', value: 1}
          - {labels: '{alertname="MooringVCenterUnavailable"}', value: 1}
          - {labels: '{alertname="MooringTemplateUnusable"}', value: 1}
          - {labels: '{alertname="MooringVMsDrifted"}', value: 1}
