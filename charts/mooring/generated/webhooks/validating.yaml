# Generated from services/api by `cargo run --bin generate-crds`. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
  name: mooring
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: mooring-reconciler
      namespace: mooring-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-vsphereclustertemplate
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  matchPolicy: Equivalent
  name: validation.vsphereclustertemplate.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - vsphereclustertemplates
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: mooring-reconciler
      namespace: mooring-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-vspherefailuredomain
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  matchPolicy: Equivalent
  name: validation.vspherefailuredomain.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - vspherefailuredomains
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: mooring-reconciler
      namespace: mooring-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-vspheremachine
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  matchPolicy: Equivalent
  name: validation.vspheremachine.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - vspheremachines
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: mooring-reconciler
      namespace: mooring-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-vspheremachinetemplate
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  matchPolicy: Equivalent
  name: validation.vspheremachinetemplate.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - vspheremachinetemplates
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: mooring-reconciler
      namespace: mooring-system
      path: /validate-infrastructure-cluster-x-k8s-io-v1beta2-vspherevm
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  matchPolicy: Equivalent
  name: validation.vspherevm.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - vspherevms
  sideEffects: None
