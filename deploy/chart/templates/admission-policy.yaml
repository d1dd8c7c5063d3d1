{{- $custom := include "nodevet.customConditions" . }}
{{- if and .Values.admissionPolicy.enabled (include "nodevet.since" (list . "1.30")) }}
{{- $admitted := concat (.Files.Lines "files/conditions.txt") (splitList " " $custom) | compact | uniq -}}
# RBAC cannot name "the pod's own Node", and a status write can change almost all of a Node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodevet
  labels: {{- include "nodevet.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [events]}
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:nodevet'
  variables:
    - name: ownNode
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
    # A condition that an agent has written stays its own: an older release's agents write it until they are replaced,
    # and the new ones remove it. An Update, unlike an Apply, takes over only the fields that it was allowed to change.
    - name: written
      expression: >-
        dyn(oldObject).metadata.?managedFields.orValue([]).filter(m, m.?manager == optional.of('nodevet') && m.operation == 'Update')
        .map(m, m.?fieldsV1[?'f:status'][?'f:conditions'].orValue({}))
    - name: ownConditions
      expression: >-
        ['{{ join "', '" $admitted }}'] +
        dyn(oldObject).status.?conditions.orValue([]).map(c, string(c.type)).filter(t, variables.written.exists(keys, 'k:{"type":"' + t + '"}' in keys))
    - name: isEvent
      expression: request.resource.resource == 'events'
    # Each rule below looks both ways, so that it refuses a removal as well as an addition.
    - name: pairs
      expression: "variables.isEvent ? [] : [[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]]"
  validations:
    - message: a nodevet agent may write only about its own Node
      reason: Forbidden
      expression: >-
        variables.isEvent
        ? dyn(object).involvedObject.?kind.orValue('') == 'Node' && dyn(object).involvedObject.?name == optional.of(variables.ownNode)
        : object.metadata.name == variables.ownNode
    - message: a nodevet agent may change only its own Events
      reason: Forbidden
      expression: >-
        !variables.isEvent || oldObject == null ||
        optional.of('nodevet') in [dyn(oldObject).?source.?component, dyn(oldObject).?reportingComponent] &&
        dyn(oldObject).involvedObject == dyn(object).involvedObject
    - message: a nodevet agent may change only its own conditions
      reason: Forbidden
      expression: >-
        variables.isEvent ||
        dyn(object).status.?conditions.orValue([]).filter(c, !(c.type in variables.ownConditions)) ==
        dyn(oldObject).status.?conditions.orValue([]).filter(c, !(c.type in variables.ownConditions))
    - message: a nodevet agent may change only its own annotation
      reason: Forbidden
      expression: >-
        variables.pairs.all(p, p[0].metadata.?annotations.orValue({}).all(key,
        key == 'nodevet.io/findings' || p[1].metadata.?annotations[?key] == p[0].metadata.annotations[?key]))
    - message: a nodevet agent may not change a Node's labels or other metadata
      reason: Forbidden
      expression: >-
        variables.pairs.all(p, p[0].metadata.all(key,
        key in ['annotations', 'managedFields', 'resourceVersion'] || p[1].metadata[?key] == p[0].metadata[?key]))
    - message: a nodevet agent may not change a Node's spec or the rest of its status
      reason: Forbidden
      expression: >-
        variables.pairs.all(p, p[0].spec == p[1].spec && p[0].status.all(key,
        key == 'conditions' || p[1].status[?key] == p[0].status[?key]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodevet
  labels: {{- include "nodevet.labels" . | nindent 4 }}
spec:
  policyName: nodevet
  validationActions: [Deny]
{{- end }}
