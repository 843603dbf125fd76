# Generated from services/api by `cargo run --bin generate-crds`. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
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
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspherecluster
      port: 443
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
      name: mooring-reconciler
      namespace: mooring-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vsphereclustertemplate
      port: 443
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
      name: mooring-reconciler
      namespace: mooring-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspheredeploymentzone
      port: 443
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
      name: mooring-reconciler
      namespace: mooring-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspherefailuredomain
      port: 443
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
      name: mooring-reconciler
      namespace: mooring-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspheremachine
      port: 443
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
      name: mooring-reconciler
      namespace: mooring-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspheremachinetemplate
      port: 443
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
      name: mooring-reconciler
      namespace: mooring-system
      path: /mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspherevm
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: >-
      request.operation == 'CREATE' || (has(request.dryRun) && request.dryRun) ||
      has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
      oldObject.spec)
    name: concerns-spec
  - expression: "!(has(object.spec) && has(object.spec.biosUUID) && request.userInfo.username.endsWith(':mooring-reconciler') && authorizer.group('infrastructure.cluster.x-k8s.io').resource('vspherevms').check('patch').allowed())"
    name: is-not-the-reconciler-watching-a-vm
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
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: mooring-reconciler
      namespace: mooring-system
      path: /guard-replacement
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: "has(oldObject.metadata.finalizers) && (!has(object.metadata.finalizers) || size(object.metadata.finalizers) == 0) && !('clusterctl.cluster.x-k8s.io/delete-for-move' in (has(object.metadata.annotations) ? object.metadata.annotations : {})) && (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}).exists(key, key.startsWith('mooring.infrastructure.cluster.x-k8s.io/') && !(key in (has(object.metadata.annotations) ? object.metadata.annotations : {})))"
    name: concerns-it
  matchPolicy: Equivalent
  name: replacement.guard.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - UPDATE
    resources:
    - vsphereclusters
    - vspheremachines
    - vspherevms
  sideEffects: None
  timeoutSeconds: 5
