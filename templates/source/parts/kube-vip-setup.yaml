  # During kubeadm init, admin.conf has no rights until the API answers on kube-vip's address.
  - >-
    if grep -qs InitConfiguration /run/kubeadm/kubeadm.yaml /etc/kubeadm.yml; then
    sed -i '/[ {]path:/s,/admin.conf,/super-admin.conf,'
    /etc/kubernetes/manifests/kube-vip.yaml; fi
postKubeadmCommands:
  - sed -i 's,/super-admin.conf,/admin.conf,' /etc/kubernetes/manifests/kube-vip.yaml
files:
  # kube-vip reaches its own node's API server by this name.
  - path: /etc/kube-vip.hosts
    permissions: '0644'
    content: |
      127.0.0.1 localhost kubernetes
