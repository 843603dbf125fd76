checks:
  nodeStartupTimeoutSeconds: 900
  # Not Ready=False, which a Node also is while it only lacks a CNI.
  unhealthyNodeConditions:
    - {type: Ready, status: Unknown, timeoutSeconds: 300}
