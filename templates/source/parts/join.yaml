joinConfiguration:
  nodeRegistration:
    #include kubelet
