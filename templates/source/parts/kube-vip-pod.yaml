apiVersion: v1
kind: Pod
metadata:
  name: kube-vip
  namespace: kube-system
spec:
  hostNetwork: true
  priorityClassName: system-node-critical
  containers:
    - name: kube-vip
      image: ${KUBE_VIP_IMAGE:=ghcr.io/kube-vip/kube-vip:v0.8.9}
      args: [manager]
      env:
        - name: address
          value: '${CONTROL_PLANE_ENDPOINT_IP}'
        - name: port
          value: '${CONTROL_PLANE_ENDPOINT_PORT:=6443}'
        - name: vip_interface
          value: ${VIP_NETWORK_INTERFACE:=""}
        - {name: vip_cidr, value: '32'}
        - {name: vip_arp, value: 'true'}
        - {name: cp_enable, value: 'true'}
        - {name: cp_namespace, value: kube-system}
        - {name: vip_leaderelection, value: 'true'}
        - {name: vip_leaseduration, value: '15'}
        - {name: vip_renewdeadline, value: '10'}
        - {name: vip_retryperiod, value: '2'}
      securityContext:
        capabilities:
          add: [NET_ADMIN, NET_RAW]
      volumeMounts:
        - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf, readOnly: true}
        - {name: hosts, mountPath: /etc/hosts, readOnly: true}
  volumes:
    - name: kubeconfig
      hostPath: {path: /etc/kubernetes/admin.conf, type: File}
    - name: hosts
      hostPath: {path: /etc/kube-vip.hosts, type: File}
