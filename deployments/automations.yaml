# For work pools, whose machines can vanish: prefect automation create --from-file automations.yaml
name: Mark silent brs runs as crashed
trigger:
  type: event
  posture: Proactive
  match: {prefect.resource.id: "prefect.flow-run.*"}
  match_related: {prefect.resource.id: prefect.tag.brs}
  for_each: [prefect.resource.id]
  after: [prefect.flow-run.heartbeat]
  expect:
    - prefect.flow-run.heartbeat
    - prefect.flow-run.Completed
    - prefect.flow-run.Failed
    - prefect.flow-run.Cancelled
    - prefect.flow-run.Crashed
  threshold: 1
  within: 90
actions:
  - type: change-flow-run-state
    state: CRASHED
    message: No heartbeat for 90 seconds.
