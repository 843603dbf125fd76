# Generated from services/api by `cargo run --bin generate-crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io: ""
  name: vsphereremediationtemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: VSphereRemediationTemplate
    plural: vsphereremediationtemplates
    singular: vsphereremediationtemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: "Gives a MachineHealthCheck the remedy: restart first, then replace."
        properties:
          spec:
            description: What remediations are made from.
            properties:
              template:
                description: The VSphereRemediation to make.
                properties:
                  spec:
                    description: The spec of each remediation.
                    properties:
                      retryLimit:
                        description: How many times to restart the VM. Defaults to 1.
                        format: int32
                        minimum: 0.0
                        type: integer
                      timeoutSeconds:
                        description: How long the Machine has to become healthy after each restart. Defaults to 300.
                        format: int32
                        minimum: 1.0
                        type: integer
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        required:
        - spec
        title: VSphereRemediationTemplate
        type: object
    served: true
    storage: true
