#include kube-vip-setup
  - path: /etc/kubernetes/manifests/kube-vip.yaml
    permissions: '0644'
    content: |
      #include kube-vip-pod
