spec:
  template:
    spec:
      retryLimit: 1
      timeoutSeconds: 300
