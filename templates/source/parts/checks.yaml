checks:
  nodeStartupTimeoutSeconds: 900
  unhealthyNodeConditions:
    - {type: Ready, status: Unknown, timeoutSeconds: 300}
    - {type: Ready, status: 'False', timeoutSeconds: 600}
