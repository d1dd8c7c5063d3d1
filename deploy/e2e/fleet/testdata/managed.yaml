# OpenShift's API group, and the rule of its restricted-v2 constraint.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: securitycontextconstraints.security.openshift.io}
spec:
  group: security.openshift.io
  scope: Cluster
  names: {kind: SecurityContextConstraints, plural: securitycontextconstraints}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: restricted-v2}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
    - message: unable to validate against any security context constraint
      expression: >-
        !has(object.spec.hostNetwork) && !has(object.spec.hostPID) && object.spec.?volumes.orValue([]).all(v, !has(v.hostPath)) &&
        object.spec.containers.all(c, !c.?securityContext.?runAsUser.hasValue()) ||
        authorizer.serviceAccount(request.namespace, object.spec.serviceAccountName)
        .group('security.openshift.io').resource('securitycontextconstraints').name('privileged').namespace(request.namespace).check('use').allowed()
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: restricted-v2}
spec: {policyName: restricted-v2, validationActions: [Deny]}
---
{apiVersion: v1, kind: Namespace, metadata: {name: nodevet}}
---
{apiVersion: v1, kind: Node, metadata: {name: real, labels: {kubernetes.io/os: linux}}}
---
{apiVersion: v1, kind: Node, metadata: {name: fargate, labels: {kubernetes.io/os: linux, eks.amazonaws.com/compute-type: fargate}}}
---
{apiVersion: v1, kind: Node, metadata: {name: virtual, labels: {kubernetes.io/os: linux, type: virtual-kubelet}}}
