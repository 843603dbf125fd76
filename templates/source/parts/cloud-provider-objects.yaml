apiVersion: v1
kind: Secret
metadata:
  name: vsphere-cloud-config
  namespace: kube-system
stringData:
  vsphere.conf: |
    global:
      port: ${CPI_VSPHERE_PORT:=443}
      thumbprint: '${VSPHERE_TLS_THUMBPRINT}'
      insecureFlag: ${CPI_INSECURE:=false}
      user: |2-
        ${CPI_VSPHERE_USERNAME}
      password: |2-
        ${CPI_VSPHERE_PASSWORD}
    vcenter:
      '${VSPHERE_SERVER}':
        server: '${VSPHERE_SERVER}'
        datacenters:
          - |-
            ${VSPHERE_DATACENTER}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vsphere-cloud-controller-manager
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vsphere-cloud-controller-manager
rules:
  - {apiGroups: [''], resources: [nodes], verbs: [get, list, watch, update, patch, delete]}
  - {apiGroups: [''], resources: [nodes/status, services/status], verbs: [update, patch]}
  - {apiGroups: [''], resources: [services], verbs: [get, list, watch, update, patch]}
  - {apiGroups: ['', events.k8s.io], resources: [events], verbs: [create, update, patch]}
  # It watches Secrets even when its credentials are in its configuration.
  - {apiGroups: [''], resources: [secrets], verbs: [get, list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: vsphere-cloud-controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vsphere-cloud-controller-manager}
subjects:
  - {kind: ServiceAccount, namespace: kube-system, name: vsphere-cloud-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vsphere-cloud-controller-manager
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, namespace: kube-system, name: vsphere-cloud-controller-manager}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: vsphere-cloud-controller-manager
  namespace: kube-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: vsphere-cloud-controller-manager}
  template:
    metadata:
      labels: {app.kubernetes.io/name: vsphere-cloud-controller-manager}
    spec:
      serviceAccountName: vsphere-cloud-controller-manager
      priorityClassName: system-node-critical
      # It has to run before any Node is initialised, or has a pod network.
      hostNetwork: true
      tolerations:
        - operator: Exists
      nodeSelector:
        node-role.kubernetes.io/control-plane: ''
      securityContext: {runAsUser: 1001}
      containers:
        - name: manager
          image: registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere:${CPI_IMAGE_K8S_VERSION}
          args: [--cloud-provider=vsphere, --cloud-config=/etc/cloud/vsphere.conf]
          resources:
            requests: {cpu: 100m}
          volumeMounts:
            - {name: config, mountPath: /etc/cloud, readOnly: true}
      volumes:
        - name: config
          secret: {secretName: vsphere-cloud-config}
