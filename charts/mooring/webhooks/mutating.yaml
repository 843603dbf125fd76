# Generated from services/api by `cargo run --bin generate-crds`. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  annotations:
    cert-manager.io/inject-ca-from: capv-system/capv-serving-cert
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
  name: capv-mutating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: capv-webhook-service
      namespace: capv-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspherecluster
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  matchPolicy: Equivalent
  name: default.vspherecluster.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - vsphereclusters
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: capv-webhook-service
      namespace: capv-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vsphereclustertemplate
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  matchPolicy: Equivalent
  name: default.vsphereclustertemplate.infrastructure.cluster.x-k8s.io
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
      name: capv-webhook-service
      namespace: capv-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspheredeploymentzone
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  matchPolicy: Equivalent
  name: default.vspheredeploymentzone.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - vspheredeploymentzones
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: capv-webhook-service
      namespace: capv-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspherefailuredomain
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  matchPolicy: Equivalent
  name: default.vspherefailuredomain.infrastructure.cluster.x-k8s.io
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
      name: capv-webhook-service
      namespace: capv-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspheremachine
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  matchPolicy: Equivalent
  name: default.vspheremachine.infrastructure.cluster.x-k8s.io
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
      name: capv-webhook-service
      namespace: capv-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspheremachinetemplate
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  matchPolicy: Equivalent
  name: default.vspheremachinetemplate.infrastructure.cluster.x-k8s.io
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
      name: capv-webhook-service
      namespace: capv-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspherevm
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  matchPolicy: Equivalent
  name: default.vspherevm.infrastructure.cluster.x-k8s.io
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
