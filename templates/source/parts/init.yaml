clusterConfiguration:
  controllerManager:
    extraArgs:
      - name: cloud-provider
        value: external
initConfiguration:
  nodeRegistration:
    #include kubelet
