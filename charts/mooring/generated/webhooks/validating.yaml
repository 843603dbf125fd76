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
  - expression: "!(has(object.spec) && has(object.spec.biosUUID) && request.userInfo.username.endsWith(':mooring-reconciler') && authorizer.group('infrastructure.cluster.x-k8s.io').resource('vspherevms').check('patch').allowed())"
    name: is-not-the-reconciler-watching-a-vm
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
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: mooring-reconciler
      namespace: mooring-system
      path: /guard-record
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: "('mooring.infrastructure.cluster.x-k8s.io/vm' in (has(object.metadata.annotations) ? object.metadata.annotations : {}) ? !('mooring.infrastructure.cluster.x-k8s.io/vm' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}) && (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {})['mooring.infrastructure.cluster.x-k8s.io/vm'] == (has(object.metadata.annotations) ? object.metadata.annotations : {})['mooring.infrastructure.cluster.x-k8s.io/vm']) : 'mooring.infrastructure.cluster.x-k8s.io/vm' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}) && !('clusterctl.cluster.x-k8s.io/delete-for-move' in (has(object.metadata.annotations) ? object.metadata.annotations : {}))) && !(request.userInfo.username.endsWith(':mooring-reconciler') && authorizer.group('infrastructure.cluster.x-k8s.io').resource('vspherevms').check('patch').allowed())"
    name: concerns-it
  matchPolicy: Equivalent
  name: record.guard.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - UPDATE
    resources:
    - vspherevms
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: mooring-reconciler
      namespace: mooring-system
      path: /guard-foreground
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: >-
      has(request.options.propagationPolicy) && request.options.propagationPolicy ==
      'Foreground'
    name: concerns-it
  matchPolicy: Equivalent
  name: foreground.guard.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - DELETE
    resources:
    - vspheremachines
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: mooring-reconciler
      namespace: mooring-system
      path: /guard-owner
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: "'mooring.infrastructure.cluster.x-k8s.io/owned-as' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}) && (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {})['mooring.infrastructure.cluster.x-k8s.io/owned-as'] == oldObject.metadata.uid && has(oldObject.metadata.ownerReferences) && has(object.metadata.ownerReferences) && oldObject.metadata.ownerReferences.exists(before, before.kind == 'Machine' && object.metadata.ownerReferences.exists(after, after.kind == 'Machine' && after.name == before.name) && !object.metadata.ownerReferences.exists(after, after.uid == before.uid))"
    name: concerns-it
  matchPolicy: Equivalent
  name: owner.guard.infrastructure.cluster.x-k8s.io
  rules:
  - apiGroups:
    - infrastructure.cluster.x-k8s.io
    apiVersions:
    - v1beta2
    operations:
    - UPDATE
    resources:
    - vspheremachines
  sideEffects: None
  timeoutSeconds: 5
